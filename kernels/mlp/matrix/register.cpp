#include "harness/core/registry.hpp"
#include "kernels/mlp/matrix/planners.hpp"

namespace nnbench {

void register_kernels_mlp_matrix(Registry& registry) {
    using enum mlp::SampleGroups;
    const std::vector<std::string> both{"mlp-infer", "mlp-train"};
    registry.add({"vulkan.coopmat", both, Api::vulkan, std::bind_front(mlp::plan_coopmat, largest)});
    registry.add(
        {"vulkan.coopmat-2", {"mlp-train"}, Api::vulkan, std::bind_front(mlp::plan_coopmat, halved)});
    registry.add({"vulkan.coopvec", both, Api::vulkan, mlp::plan_coopvec});
}

}  // namespace nnbench
