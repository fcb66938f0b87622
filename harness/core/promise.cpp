#include "harness/core/promise.hpp"

#include "harness/core/names.hpp"

namespace nnbench {
namespace {

constexpr std::array<std::string_view, 4> precision_names{"bf16", "f16", "tf32", "f32"};

}  // namespace

std::string_view to_string(Precision precision) {
    return precision_names.at(std::to_underlying(precision));
}

Precision parse_precision(std::string_view text) {
    return static_cast<Precision>(choose("precision", text, precision_names));
}

}  // namespace nnbench
