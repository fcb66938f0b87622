#pragma once

#include <string_view>

#include "harness/core/arithmetic.hpp"

namespace nnbench {

using Half = _Float16;

enum class DType { f16, f32 };

/// Channels first (NCDHW) or last (NDHWC); `none` for an operation that has no such choice.
enum class Layout { none, first, last };

constexpr Index size_of(DType dtype) {
    return dtype == DType::f16 ? 2 : 4;
}

/// The barrier stops GCC from merging this with a later widening to double, which is a library call.
inline float widen(Half value) {
#if __has_builtin(__builtin_assoc_barrier)
    return __builtin_assoc_barrier(static_cast<float>(value));
#else
    return value;
#endif
}

/// The nearest value that `dtype` holds.
inline double round_to(DType dtype, double value) {
    const auto single = static_cast<float>(value);
    return dtype == DType::f16 ? widen(static_cast<Half>(single)) : single;
}

/// The type's name in Slang and HIP source: half or float.
constexpr std::string_view source_type(DType dtype) {
    return dtype == DType::f16 ? "half" : "float";
}

std::string_view to_string(DType dtype);
std::string_view to_string(Layout layout);

/// These ignore letter case, and throw RequestError with the choices.
DType parse_dtype(std::string_view text);
Layout parse_layout(std::string_view text);

}  // namespace nnbench
