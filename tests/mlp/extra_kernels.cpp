// The nnbench command with MLP kernels that only tests want: the tensor-core ones rewired to run on the HIP
// emulator through tensor_cores.hiph, and the faulty shader without a fault.

#include "faults/mlp/faulty.hpp"
#include "harness/cli/command_line.hpp"
#include "harness/core/files.hpp"
#include "kernels/mlp/planners.hpp"

namespace nnbench {
namespace {

Planned plan_modelled(std::string_view newest, const Case& problem, DeviceInfo device) {
    device.features.emplace(feature::mma);
    device.features.emplace(newest);
    Planned plan = problem.dtype == DType::f32 && newest == feature::mma && problem.has_tensor("y")
                       ? mlp::plan_split_mma(problem, device)
                       : mlp::plan_mma(0, problem, device);
    if (!plan) return plan;
    auto& launch = std::get<Launch>(plan->steps.front());
    launch.program.headers = {{"kernels/common/mma.hiph", read_file(NNBENCH_TENSOR_CORES, 1 << 20)},
                              {"kernels/common/hopper.hiph", "#include \"kernels/common/mma.hiph\"\n"},
                              {"kernels/mlp/hip/register_product.hiph", "\n"}};
    launch.program.defines["SHARED_BYTES"] = std::to_string(launch.dynamic_shared_bytes);
    return plan;
}

Registry extended_registry() {
    Registry registry = builtin_registry();
    registry.add(
        {"model.mma", {"mlp-infer", "mlp-train"}, Api::hip, std::bind_front(plan_modelled, feature::mma)});
    registry.add({"model.wgmma", {"mlp-infer"}, Api::hip, std::bind_front(plan_modelled, feature::wgmma)});
    registry.add(
        {"fault.none", {"mlp-infer", "mlp-train"}, Api::vulkan, std::bind_front(mlp::plan_faulty, 0)});
    return registry;
}

}  // namespace
}  // namespace nnbench

int main(int argc, char** argv) {
    return nnbench::run_command_line(argc, argv, nnbench::extended_registry());
}
