#pragma once

#include <cmath>
#include <string_view>

#include "harness/core/operation.hpp"

namespace nnbench {

/// What test data may ask of a kernel: the integers (`integer_range`) and the range (`smallest_normal`,
/// `largest`) that survive each part of it, given its promise and every tensor's own dtype.
struct Capacity {
    NumberFormat factors;  ///< Of the inputs, as they enter a product.
    NumberFormat sums;     ///< Of partial sums, and other arithmetic.
    NumberFormat results;  ///< Of the outputs, and of what passes from stage to stage.

    static Capacity of(const Case& problem, const Promise& promise);
    /// Of a trial that `trial_for` named, also if it was then put in a series.
    static Capacity of(const Case& problem, const Trial& trial);

    /// What survives all three.
    [[nodiscard]] NumberFormat throughout() const {
        return intersection(factors, intersection(sums, results));
    }

    /// Whether sums lose more than in f32, so that only short ones can be checked.
    [[nodiscard]] bool has_narrow_sums() const { return !sums.holds(format_of(DType::f32)); }

    bool operator==(const Capacity&) const = default;
};

/// Whether it has the exponents of f32, so that data can show a pass through f16.
constexpr bool has_wide_range(const NumberFormat& format) {
    return format.largest > 0x1p100;
}

/// Factors of up to 11 bits are the same in TF32, so with such data a kernel can share the trials of f32.
Promise without_tf32_factors(Promise promise);

/// For an operation with no matrix product, whose factors could be narrowed.
inline Capacity capacity_without_products(const Case& problem, const Promise& promise) {
    return Capacity::of(problem, without_tf32_factors({.accumulate = promise.accumulate,
                                                       .intermediates = promise.intermediates}));
}

/// Kernels share a trial's data by its name, so the name says where `capacity` is less than the default
/// promise's: "integers+f16-sums".
Trial trial_for(const Case& problem, const Capacity& capacity, Trial trial);

/// Without what `trial_for` added.
std::string_view plain_name(std::string_view trial_name);

/// The largest that is no larger. Scaling by it rounds nothing.
inline double power_of_two_in(double value) {
    return std::ldexp(1.0, std::ilogb(value));
}

}  // namespace nnbench
