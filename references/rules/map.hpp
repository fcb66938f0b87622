#pragma once

#include <limits>
#include <numbers>

#include "references/rules/bounded.hpp"

// Functions of single elements, computed in `format`. Each carries its operands' errors and adds its own.
namespace nnbench::rules {

// What Vulkan asks of a device, in steps. CUDA's and HIP's fast intrinsics are within these too.
inline constexpr double division_steps = 2.5;
inline constexpr double root_steps = 4.5;
/// Of 1, whether the sigmoid comes from exp or from tanh.
inline constexpr double sigmoid_steps = 10;

/// `x` after `steps` more roundings.
template <typename Values>
Bounded<Values> rounded(const NumberFormat& format, const Bounded<Values>& x, double steps = 1) {
    return {x.value, x.error + steps * format.step() * x.reach() + format.smallest_normal};
}

template <typename Values>
Bounded<Values> add(const NumberFormat& format, const Bounded<Values>& x, const Bounded<Values>& y) {
    return rounded<Values>(format, {x.value + y.value, x.error + y.error});
}

template <typename Values>
Bounded<Values> subtract(const NumberFormat& format, const Bounded<Values>& x, const Bounded<Values>& y) {
    return rounded<Values>(format, {x.value - y.value, x.error + y.error});
}

/// Before it is rounded, as in a fused multiply-add.
template <typename Values>
Bounded<Values> product(const Bounded<Values>& x, const Bounded<Values>& y) {
    return {x.value * y.value, x.error * y.reach() + each::abs(x.value) * y.error};
}

template <typename Values>
Bounded<Values> multiply(const NumberFormat& format, const Bounded<Values>& x, const Bounded<Values>& y) {
    return rounded(format, product(x, y));
}

/// By a constant, which is itself rounded to `format`.
template <typename Values>
Bounded<Values> scale(const NumberFormat& format, const Bounded<Values>& x, double factor) {
    return rounded<Values>(format, {x.value * factor, x.error * std::abs(factor)}, 2);
}

/// The error is vast where `y` may be zero.
template <typename Values>
Bounded<Values> divide(const NumberFormat& format, const Bounded<Values>& x, const Bounded<Values>& y) {
    const Values quotient = x.value / y.value;
    const Values least = each::max(each::abs(y.value) - y.error, 0x1p-300);
    return rounded<Values>(format, {quotient, (x.error + each::abs(quotient) * y.error) / least},
                           division_steps);
}

/// The value `value`, which a kernel may find anywhere from `lowest` to `highest`. A monotonic function gives
/// these at the ends of its argument's interval.
template <typename Values>
Bounded<Values> between(const Values& value, const Values& lowest, const Values& highest) {
    return {value, each::max(highest - value, value - lowest)};
}

template <typename Values>
Bounded<Values> rsqrt(const NumberFormat& format, const Bounded<Values>& x) {
    const auto at = [](const Values& argument) -> Values {
        return 1 / each::sqrt(each::max(argument, 0x1p-600));
    };
    return rounded(format, between<Values>(at(x.value), at(x.value + x.error), at(x.value - x.error)),
                   root_steps + division_steps);
}

/// It takes an argument of −∞, whatever its error.
template <typename Values>
Bounded<Values> exp(const NumberFormat& format, const Bounded<Values>& x) {
    const Values top =
        each::select(x.value > std::numeric_limits<double>::lowest(), x.value + x.error, x.value);
    const Values value = each::exp(x.value);
    const Values highest = each::exp(top);
    // exp2(x·log2 e) turns the product's rounding into a share of the result.
    const Values steps = 3 + 2 * each::min(each::abs(top), 600.0);
    return {value, highest - value + steps * format.step() * highest + format.smallest_normal};
}

template <typename Values>
Bounded<Values> log(const NumberFormat& format, const Bounded<Values>& x) {
    const Values value = each::log(x.value);
    const Values lowest = each::log(each::max(x.value - x.error, 0x1p-600));
    // Near 1 the error is absolute.
    return rounded<Values>(format, {value, value - lowest + 8 * format.step()}, 4);
}

template <typename Values>
Bounded<Values> relu(const Bounded<Values>& x) {
    return {each::max(x.value, 0.0), each::min(each::max(x.value + x.error, 0.0), x.error)};
}

template <typename Values>
Bounded<Values> sigmoid(const NumberFormat& format, const Bounded<Values>& x) {
    const Values nearest = each::sigmoid(each::max(each::abs(x.value) - x.error, 0.0));
    return {each::sigmoid(x.value), nearest * (1 - nearest) * x.error + sigmoid_steps * format.step()};
}

/// The error of x·sigmoid(x).
template <typename Values>
Values swish_error(const NumberFormat& format, const Bounded<Values>& x) {
    const Values reach = x.reach();
    const Values slope = each::min(each::sigmoid(x.value + x.error) * (1 + reach), 1.1);
    return slope * x.error + sigmoid_steps * format.step() * reach;
}

template <typename Values>
Bounded<Values> swish(const NumberFormat& format, const Bounded<Values>& x) {
    return {x.value * each::sigmoid(x.value), swish_error(format, x)};
}

/// The derivative of swish, s·(1 + x·(1 − s)) with s = sigmoid(x). Its own is at most ½.
template <typename Values>
Bounded<Values> swish_slope(const NumberFormat& format, const Bounded<Values>& x) {
    const Values s = each::sigmoid(x.value);
    return {s * (1 + x.value * (1 - s)), x.error / 2 + (sigmoid_steps + 4) * format.step() * (1 + x.reach())};
}

/// The error of x times a gate that rises from 0 to 1 at least as steeply as sigmoid(1.5·x).
template <typename Values>
Values gelu_error(const NumberFormat& format, const Bounded<Values>& x) {
    const Values reach = x.reach();
    const Values slope = each::min(each::sigmoid(1.5 * (x.value + x.error)) * (1 + 2 * reach), 1.13);
    return slope * x.error + sigmoid_steps * format.step() * reach;
}

template <typename Values>
Bounded<Values> gelu(const NumberFormat& format, const Bounded<Values>& x) {
    return {x.value * each::erfc(x.value * (-1 / std::numbers::sqrt2)) / 2, gelu_error(format, x)};
}

template <typename Values>
Bounded<Values> gelu_tanh(const NumberFormat& format, const Bounded<Values>& x) {
    constexpr double gain = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return {x.value * each::sigmoid(gain * x.value * (1 + 0.044715 * x.value * x.value)),
            gelu_error(format, x)};
}

}  // namespace nnbench::rules
