#include "harness/core/registry.hpp"
#include "kernels/mlp/matrix/planners.hpp"

namespace nnbench {

void register_kernels_mlp_matrix(Registry& registry) {
    using enum mlp::SampleGroups;
    const std::vector<std::string> both{"mlp-infer", "mlp-train"};
    const auto add = [&](const char* name, std::vector<std::string> operations, decltype(Kernel::plan) plan) {
        registry.add({.name = name,
                      .operations = std::move(operations),
                      .plan = std::move(plan),
                      .dtypes = every_dtype()});
    };
    add("vulkan.coopmat", both, std::bind_front(mlp::plan_coopmat, largest));
    add("vulkan.coopmat-2", {"mlp-train"}, std::bind_front(mlp::plan_coopmat, halved));
    add("vulkan.coopvec", both, mlp::plan_coopvec);
}

}  // namespace nnbench
