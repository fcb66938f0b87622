#include <functional>

#include "harness/core/registry.hpp"
#include "kernels/conv/hip/gradients/plans.hpp"
#include "kernels/conv/hip/plans.hpp"
#include "references/conv/direction.hpp"

namespace nnbench {

void register_kernels_conv_hip(Registry& registry) {
    using namespace conv_hip;
    const auto add = [&](const char* name, auto planner, auto... options) {
        registry.add(
            {.name = name,
             .operations = {"conv2d", "conv3d"},
             .api = Api::hip,
             .plan = [=](const Case& problem,
                         const DeviceInfo& device) { return planner(Job::of(problem), device, options...); },
             .dtypes = every_dtype()});
    };
    add("hip.direct", plan_direct);
    add("hip.igemm", plan_igemm);
    add("hip.skinny", plan_skinny);
    add("hip.depthwise", plan_depthwise, StencilTile::large);
    add("hip.depthwise-small", plan_depthwise, StencilTile::small);
    add("hip.grouped", plan_grouped, 0);
    add("hip.grouped-2", plan_grouped, 1);
    add("hip.winograd-f2", plan_winograd_f2);
    add("hip.winograd-f4", plan_winograd_f4);
    add("hip.planar", plan_planar);
    add("hip.wgmma", plan_wgmma, 0);
    add("hip.wgmma-2", plan_wgmma, 1);
    add("hip.wgmma-3", plan_wgmma, 2);
    add("hip.wgmma-tf32", plan_wgmma_tf32, 0);
    add("hip.wgmma-tf32-2", plan_wgmma_tf32, 1);
    add("hip.wgmma-tf32-3", plan_wgmma_tf32, 2);
    for (const ConvDirection direction : all_conv_directions) {
        for (const int rank : {0, 1}) {
            registry.add({.name = rank == 0 ? "hip.matmul" : "hip.matmul-2",
                          .operations = conv_operation_names(direction),
                          .api = Api::hip,
                          .plan = std::bind_front(plan_as_matmul, rank),
                          .dtypes = every_dtype()});
        }
    }
    add_dgrad_kernels(registry);
    add_wgrad_kernels(registry);
}

}  // namespace nnbench
