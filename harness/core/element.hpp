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

/// The nearest value that `dtype` holds.
inline double round_to(DType dtype, double value) {
    const auto single = static_cast<float>(value);
    return dtype == DType::f16 ? static_cast<float>(static_cast<Half>(single)) : single;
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
