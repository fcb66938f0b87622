#pragma once

#include <limits>

#include "harness/core/names.hpp"
#include "harness/core/promise.hpp"

// Transforms amplify rounding errors, so the algorithm is part of what a kernel promises. Savings are over
// three axes.
namespace nnbench::algorithms {

inline constexpr Algorithm direct;
inline constexpr Algorithm winograd_f2{"winograd-f2", 1.5 * 1.5 * 1.5};
inline constexpr Algorithm winograd_f4{"winograd-f4", 2 * 2 * 2};
inline constexpr Algorithm fft{"fft", std::numeric_limits<double>::infinity()};

/// Ignores letter case, and throws RequestError with the choices.
inline Algorithm parse(std::string_view text) {
    return choose_value("algorithm", text, std::array{direct, winograd_f2, winograd_f4, fft});
}

/// Whether the bounds of `one` are within those of `other`. Winograd's and an FFT's have no order.
constexpr bool errs_no_more(const Algorithm& one, const Algorithm& other) {
    return one == other || one == direct || (one == winograd_f2 && other == winograd_f4);
}

}  // namespace nnbench::algorithms
