// The nnbench command with MLP kernels that only tests want: the tensor-core ones rewired to run on the HIP
// emulator through tests/hopper, and the faulty shader without a fault.

#include "faults/mlp/faulty.hpp"
#include "harness/cli/command_line.hpp"
#include "kernels/mlp/planners.hpp"
#include "tests/hopper/model.hpp"

namespace nnbench {
namespace {

Planned plan_modelled(std::string_view newest, const Case& problem, DeviceInfo device) {
    device.features.emplace(feature::mma);
    device.features.emplace(newest);
    Planned plan = problem.dtype == DType::f32 && newest == feature::mma && problem.has_tensor("y")
                       ? mlp::plan_split_mma(problem, device)
                       : mlp::plan_mma(0, problem, device);
    if (!plan) return plan;
    test::use_instruction_models(*plan);
    return plan;
}

Registry extended_registry() {
    Registry registry = builtin_registry();
    registry.add({.name = "model.mma",
                  .operations = {"mlp-infer", "mlp-train"},
                  .api = Api::hip,
                  .plan = std::bind_front(plan_modelled, feature::mma),
                  .dtypes = every_dtype()});
    registry.add({.name = "model.wgmma",
                  .operations = {"mlp-infer"},
                  .api = Api::hip,
                  .plan = std::bind_front(plan_modelled, feature::wgmma),
                  .dtypes = every_dtype()});
    registry.add(
        {"fault.none", {"mlp-infer", "mlp-train"}, Api::vulkan, std::bind_front(mlp::plan_faulty, 0)});
    return registry;
}

}  // namespace
}  // namespace nnbench

int main(int argc, char** argv) {
    return nnbench::run_command_line(argc, argv, nnbench::extended_registry());
}
