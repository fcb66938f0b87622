#pragma once

#include <compare>
#include <string_view>

namespace nnbench {

/// The arithmetic of products and sums. `tf32` rounds factors to 11 bits and sums in f32.
enum class Precision { f16, tf32, f32 };

/// Transforms amplify rounding errors, so the algorithm is part of what a kernel promises.
enum class Algorithm { direct, winograd_f2, winograd_f4, fft };

/// What a kernel is held to. Error bounds come from this and the data, never from the kernel's name.
struct Promise {
    Precision accumulate = Precision::f32;
    Algorithm algorithm = Algorithm::direct;
    bool deterministic = true;

    auto operator<=>(const Promise&) const = default;
};

std::string_view to_string(Precision precision);
std::string_view to_string(Algorithm algorithm);
Precision parse_precision(std::string_view text);
Algorithm parse_algorithm(std::string_view text);

}  // namespace nnbench
