#pragma once

#include <compare>
#include <string_view>

#include "harness/core/format.hpp"

namespace nnbench {

/// A format that arithmetic is done in. `tf32` has the steps of f16 and the range of f32. Reports list
/// them from the last to the first; `holds` says which is weaker, if either is.
enum class Precision { bf16, f16, tf32, f32 };

constexpr NumberFormat format_of(Precision precision) {
    switch (precision) {
        case Precision::bf16:
            return format_of(DType::bf16);
        case Precision::f16:
            return format_of(DType::f16);
        case Precision::tf32:
            return {11, 0x1p-126, 0x1.ffcp127};
        case Precision::f32:
            return format_of(DType::f32);
    }
    std::unreachable();
}

std::string_view to_string(Precision precision);
Precision parse_precision(std::string_view text);

/// A way to compute an operation that has error bounds of its own. The default is the plain one.
struct Algorithm {
    std::string_view name = "direct";
    /// FLOP counts are the plain algorithm's. This one needs at least 1 / `most_saving` of them.
    double most_saving = 1;

    [[nodiscard]] constexpr bool is_direct() const { return *this == Algorithm{}; }
    constexpr bool operator==(const Algorithm& other) const { return name == other.name; }
    constexpr auto operator<=>(const Algorithm& other) const { return name <=> other.name; }
};

constexpr std::string_view to_string(const Algorithm& algorithm) {
    return algorithm.name;
}

/// What a kernel is held to. Error bounds come from this and the data, never from the kernel's name.
struct Promise {
    /// Of a multiply-add: its factors are rounded to this, and so are its sums, which `tf32` keeps in f32.
    Precision accumulate = Precision::f32;
    Algorithm algorithm;
    bool deterministic = true;
    /// The factors of products may be rounded to this too, while the sums stay as they are.
    Precision factors = Precision::f32;
    /// Results that pass from one stage to the next may be rounded to this, as well as to the case's dtype.
    Precision intermediates = Precision::f32;

    auto operator<=>(const Promise&) const = default;
};

/// All that values may lose in each part of a kernel that keeps its promise.
struct PromisedFormats {
    NumberFormat stored;
    NumberFormat factors;
    NumberFormat accumulator;
    NumberFormat intermediates;

    bool operator==(const PromisedFormats&) const = default;
};

constexpr PromisedFormats formats_of(const Promise& promise, DType dtype) {
    const NumberFormat stored = format_of(dtype);
    const NumberFormat accumulator =
        format_of(promise.accumulate == Precision::tf32 ? Precision::f32 : promise.accumulate);
    return {
        .stored = stored,
        .factors =
            intersection(stored, intersection(format_of(promise.accumulate), format_of(promise.factors))),
        .accumulator = accumulator,
        .intermediates = intersection(stored, intersection(accumulator, format_of(promise.intermediates)))};
}

}  // namespace nnbench
