#include "cases/lists/formats.hpp"
#include "harness/core/registry.hpp"

namespace nnbench {

void register_cases_lists(Registry& registry) {
    registry.case_formats.push_back(miopen_format());
    registry.case_formats.push_back(benchdnn_format());
}

}  // namespace nnbench
