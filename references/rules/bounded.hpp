#pragma once

#include "harness/core/promise.hpp"
#include "references/rules/elementwise.hpp"

// The error rules that every operation's bounds are built from. docs/verification.md derives them.
// One rounding is a whole step: tensor cores truncate, and Vulkan may round either way.
namespace nnbench::rules {

/// A true value, and how far from it a right kernel's may be. `Values` is double or an Eigen array of them.
template <typename Values = double>
struct Bounded {
    Values value;
    Values error;

    /// The largest magnitude that the kernel's value may have.
    [[nodiscard]] Values reach() const { return each::abs(value) + error; }
};

template <typename Values>
Bounded<Values> exact(const Values& value) {
    return {value, each::like(value, 0)};
}

/// An input. A device may read a subnormal as zero.
template <typename Values>
Bounded<Values> load(const NumberFormat& format, const Values& value) {
    return {value, each::select(each::abs(value) < format.smallest_normal, each::abs(value), 0.0)};
}

/// A result that is rounded to `format`, and flushed if it may be subnormal.
template <typename Values>
Bounded<Values> store(const NumberFormat& format, const Bounded<Values>& x) {
    const Values magnitude = each::abs(x.value);
    return {x.value, x.error + format.step() * (magnitude + x.error) +
                         each::select(magnitude - x.error < format.smallest_normal,
                                      each::like(magnitude, format.smallest_normal), 0.0)};
}

/// A value that is held in `from` and may pass through `to`, as from the accumulator to the intermediates.
template <typename Values>
Bounded<Values> narrow(const NumberFormat& from, const NumberFormat& to, const Bounded<Values>& x) {
    return to.holds(from) ? x : store(to, x);
}

/// The share of itself that a normal value may lose on that way.
constexpr double narrowing(const NumberFormat& from, const NumberFormat& to) {
    return to.significand_bits < from.significand_bits ? to.step() : 0;
}

/// Whether a right kernel may see `x` on either side of zero. An exact zero has no error, and is no kink.
template <typename Values>
auto is_at_kink(const Bounded<Values>& x) {
    return each::abs(x.value) < x.error;
}

}  // namespace nnbench::rules
