#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "harness/core/tensor.hpp"

namespace nnbench {

// Each word repeats one 16-bit pattern, so that it suits every dtype at any even offset. As an integer the
// first two are far below zero, and their bytes are no truth values.
/// A NaN, which outputs start as. Arithmetic does not make this payload.
inline constexpr std::uint32_t unwritten_word = 0xffe5ffe5;
/// Another NaN, for the workspace, shared memory and the guard bands of inputs.
inline constexpr std::uint32_t unreadable_word = 0xffd3ffd3;
/// The guard bands of what is written are finite: adding to a NaN could leave its bits unchanged.
inline constexpr std::uint32_t unwritable_word = 0x3c5a3c5a;

static_assert(std::ranges::all_of(all_dtypes, [](DType dtype) {
    return format_of(dtype).is_poison(unwritten_word) && format_of(dtype).is_poison(unreadable_word);
}));

inline constexpr Index guard_bytes = Index{32} << 10;

/// A tensor as read back from a device, with room for its guard bands. Copies share the memory.
class Snapshot {
public:
    explicit Snapshot(TensorSpec spec);

    [[nodiscard]] const TensorSpec& spec() const { return spec_; }
    /// To fill it, before it is copied.
    [[nodiscard]] std::span<std::byte> with_guards() { return image_->bytes(); }
    [[nodiscard]] std::span<const std::byte> bytes() const {
        return image_->bytes().subspan(guard_bytes, bytes_);
    }
    [[nodiscard]] bool is_copy_of(const Snapshot& other) const { return image_ == other.image_; }

    [[nodiscard]] double operator[](Index index) const { return (*image_)[first_ + index]; }
    void load(Index first, std::span<double> values) const { image_->load(first_ + first, values); }
    [[nodiscard]] bool is_unwritten(Index index) const;
    [[nodiscard]] HostTensor to_tensor() const;

private:
    TensorSpec spec_;
    Index bytes_;
    Index first_;
    std::shared_ptr<HostTensor> image_;
};

using Snapshots = std::map<std::string, Snapshot, std::less<>>;

/// Where two runs of bytes differ, counted in elements.
struct Difference {
    Index count = 0;
    Index first = 0;
    Index last = 0;
};

/// `other` may be the longer one.
Difference find_difference(std::span<const std::byte> one, std::span<const std::byte> other, DType dtype);

}  // namespace nnbench
