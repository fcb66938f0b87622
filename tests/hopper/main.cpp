// The nnbench command, with the Hopper convolutions rewired to run on the HIP emulator through hopper.hiph.
// A result's note lists its plan's variants.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/cli/command_line.hpp"
#include "harness/core/files.hpp"

namespace nnbench {
namespace {

std::string geometry_of(const TensorMap& map) {
    const auto list = [](const auto& values) { return fmt::format("{{{}}}", fmt::join(values, ",")); };
    return fmt::format("{},{},{},{},{},{},{},{}", map.shape.size(), list(map.shape), list(map.stride_bytes),
                       list(map.box), list(map.steps), list(map.lower_corner), list(map.upper_corner),
                       map.rounds_to_tf32);
}

/// The first three arguments of wgmma.hip are the maps of x, w and y, where it uses them.
void rewire(Launch& launch) {
    if (launch.program.entry != "wgmma") return;
    launch.program.headers["kernels/common/hopper.hiph"] = read_file(NNBENCH_HOPPER_MODEL, 1 << 20);
    for (const int index : {0, 1, 2}) {
        const auto* map = std::get_if<TensorMap>(&launch.arguments[index]);
        launch.program.defines[fmt::format("MAP_{}", index)] = map == nullptr ? "0" : geometry_of(*map);
        if (map != nullptr) launch.arguments[index] = BufferRef(map->buffer);
    }
}

Registry modelled_registry() {
    Registry registry = builtin_registry();
    for (Kernel& kernel : registry.kernels) {
        if (kernel.api != Api::hip || kernel.operations.front() != "conv2d") continue;
        kernel.plan = [real = kernel.plan](const Case& problem, DeviceInfo device) {
            device.features.emplace(feature::wgmma);
            device.features.emplace(feature::tensor_maps);
            Planned plan = real(problem, device);
            if (!plan) return plan;
            for (Step& step : plan->steps) {
                if (auto* launch = std::get_if<Launch>(&step)) rewire(*launch);
            }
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
