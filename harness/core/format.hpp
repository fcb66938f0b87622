#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "harness/core/arithmetic.hpp"

// The format table. Other code asks it, or switches over every DType, so that the compiler names each place
// that a new format must reach.
namespace nnbench {

enum class DType { f16, bf16, f32, i32, i64, boolean };

/// Those that a case may have.
inline constexpr std::array all_dtypes{DType::f16, DType::bf16, DType::f32};
/// Only single tensors have these: indices and masks.
inline constexpr std::array integer_dtypes{DType::i32, DType::i64, DType::boolean};
/// What a case that names no dtype sweeps, and what a kernel that names none takes.
inline constexpr std::array default_dtypes{DType::f16, DType::f32};

/// The precision and the range of a binary floating-point format.
struct NumberFormat {
    int significand_bits = 0;    ///< With the hidden one.
    double smallest_normal = 0;  ///< Anything smaller may be flushed to zero.
    double largest = 0;

    /// Every integer up to this is exact.
    [[nodiscard]] constexpr Index integer_range() const { return Index{1} << significand_bits; }
    /// The largest relative distance between neighbouring values.
    [[nodiscard]] constexpr double step() const { return 2.0 / static_cast<double>(integer_range()); }
    /// The distance between neighbouring values around `value`.
    [[nodiscard]] double spacing(double value) const {
        return std::ldexp(step(), std::ilogb(std::max(std::abs(value), smallest_normal)));
    }
    [[nodiscard]] constexpr bool holds(const NumberFormat& other) const {
        return significand_bits >= other.significand_bits && smallest_normal <= other.smallest_normal &&
               largest >= other.largest;
    }

    bool operator==(const NumberFormat&) const = default;
};

/// What survives a pass through both. It may be neither: f16 has the finer steps, and bf16 the wider range.
constexpr NumberFormat intersection(const NumberFormat& one, const NumberFormat& other) {
    return {std::min(one.significand_bits, other.significand_bits),
            std::max(one.smallest_normal, other.smallest_normal), std::min(one.largest, other.largest)};
}

/// A format that tensors are held in. For integers, only `largest` and the members below have a meaning.
struct ElementFormat : NumberFormat {
    std::string_view name;
    int bits = 0;
    std::string_view source_type;  ///< In Slang and HIP.
    DType npy_dtype{};             ///< The narrowest that NumPy has and that holds this one.
    bool is_integer = false;

    [[nodiscard]] constexpr std::uint32_t fraction_mask() const { return (1U << (significand_bits - 1)) - 1; }
    [[nodiscard]] constexpr std::uint32_t exponent_mask() const {
        return ((1U << (bits - 1)) - 1) & ~fraction_mask();
    }
    /// Whether memory that is filled with `word` reads as NaN in every element.
    [[nodiscard]] constexpr bool is_poison(std::uint32_t word) const {
        for (int shift = 0; shift < 32; shift += bits) {
            if ((~(word >> shift) & exponent_mask()) != 0 || (word >> shift & fraction_mask()) == 0)
                return false;
        }
        return true;
    }
};

constexpr ElementFormat format_of(DType dtype) {
    switch (dtype) {
        case DType::f16:
            return {{11, 0x1p-14, 0x1.ffcp15}, "f16", 16, "half", DType::f16};
        case DType::bf16:
            return {{8, 0x1p-126, 0x1.fep127}, "bf16", 16, "bfloat16", DType::f32};
        case DType::f32:
            return {{24, 0x1p-126, 0x1.fffffep127}, "f32", 32, "float", DType::f32};
        case DType::i32:
            return {{31, 1, 0x1p31 - 1}, "i32", 32, "int", DType::i32, true};
        case DType::i64:
            // The host holds values as f64.
            return {{53, 1, 0x1p53}, "i64", 64, "int64_t", DType::i64, true};
        case DType::boolean:
            return {{1, 1, 1}, "bool", 8, "uint8_t", DType::boolean, true};
    }
    std::unreachable();
}

constexpr Index size_of(DType dtype) {
    return format_of(dtype).bits / 8;
}

constexpr bool is_integer(DType dtype) {
    return format_of(dtype).is_integer;
}

constexpr std::string_view to_string(DType dtype) {
    return format_of(dtype).name;
}

/// "f16|bf16|f32", for a command's help.
std::string dtype_choices();
/// Ignores letter case, and throws RequestError with the choices.
DType parse_dtype(std::string_view text);
/// The same, with the integer formats.
DType parse_tensor_dtype(std::string_view text);

using Half = _Float16;

/// The upper half of a float.
struct BFloat16 {
    std::uint16_t bits;

    BFloat16() = default;
    /// Rounds to nearest, ties to even.
    explicit BFloat16(float value) {
        const auto word = std::bit_cast<std::uint32_t>(value);
        bits = (std::isnan(value) ? word | 0x400000 : word + 0x7fff + (word >> 16 & 1)) >> 16;
    }
};

/// The barrier stops GCC from merging this with a later widening to double, which is a library call.
inline float widen(Half value) {
#if __has_builtin(__builtin_assoc_barrier)
    return __builtin_assoc_barrier(static_cast<float>(value));
#else
    return value;
#endif
}

inline float widen(BFloat16 value) {
    return std::bit_cast<float>(std::uint32_t{value.bits} << 16);
}

inline float widen(float value) {
    return value;
}

inline double widen(std::integral auto value) {
    return static_cast<double>(value);
}

/// Rounds by way of f32. An integer must lie in its format's range.
template <typename Element>
Element to_element(double value) {
    if constexpr (std::integral<Element>) {
        return static_cast<Element>(std::llrint(value));
    } else {
        return static_cast<Element>(static_cast<float>(value));
    }
}

/// Calls `use.operator()<Element>()` with the host's type for `dtype`.
template <typename Use>
constexpr decltype(auto) with_element_type(DType dtype, const Use& use) {
    switch (dtype) {
        case DType::f16:
            return use.template operator()<Half>();
        case DType::bf16:
            return use.template operator()<BFloat16>();
        case DType::f32:
            return use.template operator()<float>();
        case DType::i32:
            return use.template operator()<std::int32_t>();
        case DType::i64:
            return use.template operator()<std::int64_t>();
        case DType::boolean:
            // A kernel may leave any byte, which no `bool` could hold.
            return use.template operator()<std::uint8_t>();
    }
    std::unreachable();
}

/// The nearest value that `dtype` holds, by way of f32.
inline double round_to(DType dtype, double value) {
    return with_element_type(dtype,
                             [&]<typename Element>() -> double { return widen(to_element<Element>(value)); });
}

}  // namespace nnbench
