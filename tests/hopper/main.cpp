// The nnbench command, on a HIP emulator that plays an H100 through the instruction models in this folder.
// A result's note lists its plan's variants.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/cli/command_line.hpp"
#include "tests/hopper/model.hpp"

namespace nnbench {
namespace {

Registry modelled_registry() {
    Registry registry = builtin_registry();
    for (Kernel& kernel : registry.kernels) {
        if (kernel.api != Api::hip) continue;
        kernel.plan = [real = kernel.plan](const Case& problem, DeviceInfo device) {
            for (const auto name : {feature::mma, feature::wgmma, feature::tensor_maps})
                device.features.emplace(name);
            Planned plan = real(problem, device);
            if (!plan) return plan;
            test::use_instruction_models(*plan);
            plan->note = fmt::to_string(fmt::join(plan->variants, ";"));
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
