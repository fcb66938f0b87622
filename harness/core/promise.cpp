#include "harness/core/promise.hpp"

#include <array>
#include <utility>

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

constexpr std::array<std::string_view, 3> precision_names{"f16", "tf32", "f32"};
constexpr std::array<std::string_view, 4> algorithm_names{"direct", "winograd-f2", "winograd-f4", "fft"};

}  // namespace

std::string_view to_string(Precision precision) {
    return precision_names.at(std::to_underlying(precision));
}

std::string_view to_string(Algorithm algorithm) {
    return algorithm_names.at(std::to_underlying(algorithm));
}

Precision parse_precision(std::string_view text) {
    return static_cast<Precision>(choose("precision", text, precision_names));
}

Algorithm parse_algorithm(std::string_view text) {
    return static_cast<Algorithm>(choose("algorithm", text, algorithm_names));
}

}  // namespace nnbench
