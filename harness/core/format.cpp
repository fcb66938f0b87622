#include "harness/core/format.hpp"

#include <ranges>

#include <fmt/ranges.h>

#include "harness/core/names.hpp"

namespace nnbench {

std::string dtype_choices() {
    const auto name_of = [](DType dtype) { return to_string(dtype); };
    return fmt::to_string(fmt::join(all_dtypes | std::views::transform(name_of), "|"));
}

DType parse_dtype(std::string_view text) {
    return choose_value("dtype", text, all_dtypes);
}

DType parse_tensor_dtype(std::string_view text) {
    std::array<DType, all_dtypes.size() + integer_dtypes.size()> choices{};
    std::ranges::copy(integer_dtypes, std::ranges::copy(all_dtypes, choices.begin()).out);
    return choose_value("dtype", text, choices);
}

}  // namespace nnbench
