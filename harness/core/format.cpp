#include "harness/core/format.hpp"

#include "harness/core/names.hpp"

namespace nnbench {

DType parse_dtype(std::string_view text) {
    return choose_value("dtype", text, all_dtypes);
}

DType parse_tensor_dtype(std::string_view text) {
    std::array<DType, all_dtypes.size() + integer_dtypes.size()> choices{};
    std::ranges::copy(integer_dtypes, std::ranges::copy(all_dtypes, choices.begin()).out);
    return choose_value("dtype", text, choices);
}

}  // namespace nnbench
