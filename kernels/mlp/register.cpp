#include <fmt/format.h>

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
    const auto add_mma = [&](const char* operation, Index warps, Index tiles) {
        registry.add({fmt::format("hip.mma-{}x{}", warps, 16 * tiles),
                      {operation},
                      Api::hip,
                      std::bind_front(mlp::plan_mma, warps, tiles)});
    };
    add_mma("mlp-infer", 4, 2);
    add_mma("mlp-infer", 4, 4);
    add_mma("mlp-infer", 8, 2);
    add_mma("mlp-train", 2, 2);
    add_mma("mlp-train", 4, 2);
    add_mma("mlp-train", 4, 1);
    add_mma("mlp-train", 8, 1);
}

}  // namespace nnbench
