#include <fmt/format.h>

#include "harness/core/registry.hpp"
#include "kernels/mlp/matrix/planners.hpp"

namespace nnbench {

void register_kernels_mlp_matrix(Registry& registry) {
    const std::vector<std::string> both{"mlp-infer", "mlp-train"};
    registry.add({"vulkan.coopmat", both, Api::vulkan, std::bind_front(mlp::plan_coopmat, 0)});
    for (int variant = 1; variant <= 2; ++variant) {
        registry.add({fmt::format("vulkan.coopmat-{:c}", 'a' + variant - 1), {"mlp-train"}, Api::vulkan,
                      std::bind_front(mlp::plan_coopmat, variant)});
    }
    registry.add({"vulkan.coopvec", both, Api::vulkan, mlp::plan_coopvec});
}

}  // namespace nnbench
