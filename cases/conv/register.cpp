#include "cases/conv/operation.hpp"
#include "harness/core/registry.hpp"

namespace nnbench {

void register_cases_conv(Registry& registry) {
    registry.operations.push_back(std::make_shared<Convolution>(3));
    registry.operations.push_back(std::make_shared<Convolution>(2));
}

}  // namespace nnbench
