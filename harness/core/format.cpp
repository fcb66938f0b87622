#include "harness/core/format.hpp"

#include "harness/core/names.hpp"

namespace nnbench {

DType parse_dtype(std::string_view text) {
    return choose_value("dtype", text, all_dtypes);
}

}  // namespace nnbench
