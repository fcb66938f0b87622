#include "cases/conv/lists/formats.hpp"
#include "cases/conv/operation.hpp"
#include "harness/core/registry.hpp"

namespace nnbench {

void register_cases_conv(Registry& registry) {
    registry.operations.push_back(std::make_shared<Convolution>(3));
    registry.operations.push_back(std::make_shared<Convolution>(2));
    registry.case_formats.push_back(miopen_format());
    registry.case_formats.push_back(benchdnn_format());
}

}  // namespace nnbench
