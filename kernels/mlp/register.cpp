#include "harness/core/registry.hpp"
#include "kernels/mlp/planners.hpp"

namespace nnbench {

void register_kernels_mlp(Registry& registry) {
    const std::vector<std::string> both{"mlp-infer", "mlp-train"};
    registry.add({"vulkan.layers", both, Api::vulkan, mlp::plan_layers});
    registry.add({"vulkan.per-sample", {"mlp-infer"}, Api::vulkan, mlp::plan_per_sample});
    registry.add({"vulkan.autodiff", {"mlp-train"}, Api::vulkan, mlp::plan_per_sample});
    registry.add({"hip.layers", both, Api::hip, mlp::plan_layers});
    registry.add({"hip.fused", both, Api::hip, mlp::plan_fused});
    registry.add({"hip.mma", both, Api::hip, std::bind_front(mlp::plan_mma, 0)});
    registry.add({"hip.mma-2", both, Api::hip, std::bind_front(mlp::plan_mma, 1)});
    registry.add({"hip.mma-f32", {"mlp-infer"}, Api::hip, mlp::plan_split_mma});
}

}  // namespace nnbench
