#pragma once

#include <algorithm>
#include <cmath>

// One spelling for a double and for an Eigen array. The results for arrays are lazy, so they must not outlive
// their arguments.
namespace nnbench::rules::each {

template <typename Values>
concept Array = requires(const Values& values) { values.abs(); };

inline double abs(double x) {
    return std::abs(x);
}
auto abs(const Array auto& x) {
    return x.abs();
}

inline double sqrt(double x) {
    return std::sqrt(x);
}
auto sqrt(const Array auto& x) {
    return x.sqrt();
}

inline double log(double x) {
    return std::log(x);
}
auto log(const Array auto& x) {
    return x.log();
}

inline double erfc(double x) {
    return std::erfc(x);
}
auto erfc(const Array auto& x) {
    return x.unaryExpr([](double value) { return std::erfc(value); });
}

inline double min(double x, double y) {
    return std::min(x, y);
}
auto min(const Array auto& x, const auto& y) {
    return x.min(y);
}

inline double max(double x, double y) {
    return std::max(x, y);
}
auto max(const Array auto& x, const auto& y) {
    return x.max(y);
}

inline double select(bool condition, double then, double otherwise) {
    return condition ? then : otherwise;
}
auto select(const Array auto& condition, const Array auto& then, const auto& otherwise) {
    return condition.select(then, otherwise);
}

/// `x`'s shape, filled with `value`.
inline double like(double /*x*/, double value) {
    return value;
}
template <Array Values>
auto like(const Values& x, double value) {
    return Values::PlainObject::Constant(x.rows(), x.cols(), value);
}

/// Clamped so that the result stays among the normal numbers, which are many times quicker.
inline double exp(double x) {
    return std::exp(std::clamp(x, -600.0, 600.0));
}
auto exp(const Array auto& x) {
    return x.min(600.0).max(-600.0).exp();
}

auto sigmoid(const auto& x) {
    return 1 / (1 + each::exp(-x));
}

}  // namespace nnbench::rules::each
