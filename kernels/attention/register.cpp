#include "harness/core/registry.hpp"
#include "kernels/attention/planners.hpp"

namespace nnbench {

void register_kernels_attention(Registry& registry) {
    const auto add = [&](const char* name, Api api, decltype(Kernel::plan) plan) {
        registry.add({.name = name,
                      .operations = {"attention"},
                      .api = api,
                      .plan = std::move(plan),
                      .dtypes = every_dtype()});
    };
    add("vulkan.generic", Api::vulkan, attention::plan_generic);
    add("vulkan.coopmat", Api::vulkan, attention::plan_coopmat);
    add("hip.generic", Api::hip, attention::plan_generic);
    add("hip.wgmma", Api::hip, attention::plan_wgmma);
}

}  // namespace nnbench
