#include "harness/core/registry.hpp"
#include "kernels/mlp/planners.hpp"

namespace nnbench {

void register_kernels_mlp(Registry& registry) {
    const std::vector<std::string> both{"mlp-infer", "mlp-train"};
    const auto add = [&](const char* name, std::vector<std::string> operations, Api api,
                         decltype(Kernel::plan) plan) {
        registry.add({.name = name,
                      .operations = std::move(operations),
                      .api = api,
                      .plan = std::move(plan),
                      .dtypes = every_dtype()});
    };
    add("vulkan.layers", both, Api::vulkan, mlp::plan_layers);
    add("vulkan.per-sample", {"mlp-infer"}, Api::vulkan, mlp::plan_per_sample);
    add("vulkan.autodiff", {"mlp-train"}, Api::vulkan, mlp::plan_per_sample);
    add("hip.layers", both, Api::hip, mlp::plan_layers);
    add("hip.fused", both, Api::hip, mlp::plan_fused);
    add("hip.mma", both, Api::hip, std::bind_front(mlp::plan_mma, 0));
    add("hip.mma-2", both, Api::hip, std::bind_front(mlp::plan_mma, 1));
    add("hip.mma-3", both, Api::hip, std::bind_front(mlp::plan_mma, 2));
    add("hip.mma-f32", {"mlp-infer"}, Api::hip, mlp::plan_split_mma);
    add("hip.wgmma-f32", both, Api::hip, mlp::plan_pieces);
}

}  // namespace nnbench
