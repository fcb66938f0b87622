#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/case.hpp"
#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"

namespace nnbench {

struct ShapeSpace;

struct Key {
    std::string_view name;
    std::string_view default_value;  ///< In canonical spelling. Empty if the key is required.
    /// Most kernels have no use for it, as for another way to hold a tensor. A user's kernel that never reads
    /// it takes only its default.
    bool is_opt_in = false;
};

/// One set of test data. Kernels that get a trial of the same name share its inputs and reference.
struct Trial {
    enum class Kind {
        exact,  ///< Every order of summation gives the same representable result. The tolerance is zero.
        hard,   ///< Data that breaks careless numerics, within bounds.
        real,   ///< Random real values, within bounds. Also repeated, timed and dumped.
    };

    std::string name;
    Kind kind = Kind::real;
};

/// A kernel to start from. It is named "starter", and its source after the operation.
struct Starter {
    std::string source;
    std::string manifest;  ///< Empty for Triton.
};

/// The other languages' starters are translated from Slang.
enum class StarterSource { slang, triton };

/// The maths of one operation. It holds no state and knows nothing of devices.
class Operation {
public:
    virtual ~Operation() = default;

    [[nodiscard]] virtual std::string_view name() const = 0;
    [[nodiscard]] virtual std::span<const Key> keys() const = 0;
    [[nodiscard]] virtual bool has_layouts() const { return false; }
    /// Tensors that only some cases have. A kernel that binds one that is absent gets a dummy.
    [[nodiscard]] virtual std::vector<std::string> optional_tensors() const { return {}; }

    /// Validates and canonicalises `problem.parameters`, which has every key, then fills in the values,
    /// tensors and counts. Throws RequestError with the cause.
    virtual void describe(Case& problem) const = 0;

    /// The trials for a kernel that makes this promise. Exactly one is `real`.
    [[nodiscard]] virtual std::vector<Trial> trials(const Case& problem, const Promise& promise) const = 0;
    [[nodiscard]] virtual Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const = 0;

    /// Works on any finite inputs, since users bring their own. `noise` picks the sample of a large case.
    [[nodiscard]] virtual Reference reference(const Case& problem, const Tensors& inputs,
                                              Noise noise) const = 0;

    /// A small valid case, biased towards edges.
    [[nodiscard]] virtual Parameters random_parameters(Random& random) const = 0;

    /// What lets the `edge` suite cover pairs of keys and follow a kernel. Without it there are only the
    /// rows.
    [[nodiscard]] virtual const ShapeSpace* shape_space() const { return nullptr; }

    /// For an operation with state, the parameters of the step after this one. The harness then runs
    /// several consecutive steps, each from the state that the kernel left.
    [[nodiscard]] virtual std::optional<Parameters> next_step(const Case& /*problem*/) const {
        return std::nullopt;
    }

    /// Why no trial could tell a right kernel with this promise from a wrong one, if that is so.
    [[nodiscard]] virtual std::optional<std::string> why_uncheckable(const Case& /*problem*/,
                                                                     const Promise& /*promise*/) const {
        return std::nullopt;
    }

    /// For a user's operation, a digest of its definition. Results under different ones are not comparable.
    [[nodiscard]] virtual std::string definition_digest() const { return {}; }

    /// The cells of its rows in a suite, beyond those of the embedded files.
    [[nodiscard]] virtual std::vector<Parameters> suite_rows(std::string_view /*suite*/) const { return {}; }

    /// For an operation with no embedded starter. Throws RequestError if it cannot make one.
    [[nodiscard]] virtual std::optional<Starter> starter(StarterSource /*language*/) const {
        return std::nullopt;
    }
};

}  // namespace nnbench
