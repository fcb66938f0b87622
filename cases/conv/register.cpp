#include "cases/conv/gradients/operations.hpp"
#include "harness/core/registry.hpp"

namespace nnbench {

void register_cases_conv(Registry& registry) {
    registry.operations.push_back(std::make_shared<Convolution>(3));
    registry.operations.push_back(std::make_shared<Convolution>(2));
    for (const int rank : {3, 2}) {
        registry.operations.push_back(std::make_shared<DataGradient>(rank));
        registry.operations.push_back(std::make_shared<WeightGradient>(rank));
    }
}

}  // namespace nnbench
