// The nnbench command, with hip.grouped rewired to run on the HIP emulator through a model of its
// instructions.

#include "harness/cli/command_line.hpp"
#include "harness/core/files.hpp"

namespace nnbench {
namespace {

Registry modelled_registry() {
    Registry registry = builtin_registry();
    for (Kernel& kernel : registry.kernels) {
        if (!kernel.name.starts_with("hip.grouped")) continue;
        kernel.plan = [real = kernel.plan](const Case& problem, DeviceInfo device) {
            device.features.emplace(feature::mma);
            Planned plan = real(problem, device);
            if (!plan) return plan;
            auto& launch = std::get<Launch>(plan->steps.front());
            launch.program.headers["kernels/common/mma.hiph"] = read_file(NNBENCH_TENSOR_CORES, 1 << 20);
            launch.program.defines["SHARED_BYTES"] = std::to_string(launch.dynamic_shared_bytes);
            return plan;
        };
    }
    return registry;
}

}  // namespace
}  // namespace nnbench

int main(int argc, char** argv) {
    return nnbench::run_command_line(argc, argv, nnbench::modelled_registry());
}
