#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "harness/core/format.hpp"
#include "harness/core/host_array.hpp"
#include "harness/core/parallel.hpp"

namespace nnbench {

/// A `state` tensor is updated in place: it is both an input and an output.
enum class Role { input, output, state };

/// The values that an input may have, both ends included.
struct InputRange {
    double low = -std::numeric_limits<double>::infinity();
    double high = std::numeric_limits<double>::infinity();

    [[nodiscard]] bool contains(double value) const { return value >= low && value <= high; }
    bool operator==(const InputRange&) const = default;
};

struct TensorSpec {
    std::string name;
    Role role = Role::input;
    DType dtype = DType::f32;
    std::vector<Index> shape;       ///< As it lies in memory, the last axis fastest.
    std::vector<std::string> axes;  ///< A word for each axis, for a failure's diagnosis: "row", "channel".
    bool is_optional = false;       ///< An output that a kernel may say it does not write.
    InputRange range;
    bool is_table = false;  ///< Integers whose order matters, such as a stored mask. Timed runs keep them.

    [[nodiscard]] Index elements() const { return checked_product(shape); }
    [[nodiscard]] Index bytes() const { return elements() * size_of(dtype); }
    [[nodiscard]] bool is_read() const { return role != Role::output; }
    [[nodiscard]] bool is_written() const { return role != Role::input; }
    [[nodiscard]] std::vector<Index> coordinates(Index index) const;
};

/// A tensor's bytes on the host, in its own dtype. It starts uninitialised.
class HostTensor {
public:
    explicit HostTensor(TensorSpec spec) : spec_(std::move(spec)), bytes_(spec_.bytes()) {}

    [[nodiscard]] const TensorSpec& spec() const { return spec_; }
    [[nodiscard]] Index elements() const { return std::ssize(bytes_) / size_of(spec_.dtype); }
    [[nodiscard]] std::span<std::byte> bytes() { return bytes_; }
    [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

    [[nodiscard]] double operator[](Index index) const {
        return with_element_type(spec_.dtype,
                                 [&]<typename Element>() -> double { return widen(as<Element>()[index]); });
    }

    /// Rounds to the tensor's dtype.
    void set(Index index, double value) {
        with_element_type(spec_.dtype,
                          [&]<typename Element> { as<Element>()[index] = to_element<Element>(value); });
    }

    /// Widens the elements from `first` on into `values`, vectorised.
    void load(Index first, std::span<double> values) const;

    /// The same for runs of `run` elements that start `stride` apart. The last may be cut short.
    void load_runs(Index first, Index run, Index stride, std::span<double> values) const;

    /// Rounds `values` into the elements from `first` on, vectorised.
    void store(Index first, std::span<const double> values);

    /// Sets every element to `value_at(index)`, on all cores.
    template <typename Function>
    void generate(const Function& value_at) {
        parallel_for(elements(), element_grain, [&](Index begin, Index end) {
            std::array<double, 256> values;
            for (Index first = begin; first < end; first += std::ssize(values)) {
                const Index size = std::min(std::ssize(values), end - first);
                for (Index i = 0; i < size; ++i) values[i] = static_cast<double>(value_at(first + i));
                store(first, std::span(values).first(size));
            }
        });
    }

private:
    template <typename Element>
    [[nodiscard]] const Element* as() const {
        return reinterpret_cast<const Element*>(bytes_.data());
    }

    template <typename Element>
    [[nodiscard]] Element* as() {
        return reinterpret_cast<Element*>(bytes_.data());
    }

    TensorSpec spec_;
    HostArray<std::byte> bytes_;
};

/// Tensors by name.
using Tensors = std::map<std::string, HostTensor, std::less<>>;

}  // namespace nnbench
