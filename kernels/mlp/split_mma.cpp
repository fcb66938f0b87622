#include <algorithm>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"
#include "kernels/mlp/planners.hpp"

namespace nnbench::mlp {

Planned plan_split_mma(const Case& problem, const DeviceInfo& device) {
    constexpr Index warps = 12;
    /// Of a layer's inputs and outputs together, for all of a warp's tiles.
    constexpr Index most_units_in_registers = 256;
    const Network network(problem);
    if (!device.has(feature::mma)) return unsupported("needs NVIDIA's mma.sync");
    if (network.dtype != DType::f32) return unsupported("is for f32 cases");
    if (network.hidden > max_unrolled_hidden)
        return unsupported(fmt::format("needs at most {} hidden layers", max_unrolled_hidden));

    Index shared_bytes = 0;
    Index widest_pair = 0;
    for (const Layer& layer : network.layers) {
        if (layer.inputs < 16)
            return unsupported("with under 16 terms, split TF32 products are less accurate than an f32 sum");
        const Index inputs = round_up(layer.inputs, 16);
        const Index outputs = round_up(layer.outputs, 16);
        widest_pair = std::max(widest_pair, inputs + outputs);
        if (widest_pair > most_units_in_registers) return unsupported("a layer does not fit in registers");
        shared_bytes += (inputs + 1) * outputs * size_of(DType::f32);
    }
    if (shared_bytes > device.shared_memory_bytes)
        return unsupported("the weights do not fit in shared memory");

    // Two tiles share the work of splitting each weight.
    const Index tiles = 2 * widest_pair <= most_units_in_registers ? 2 : 1;
    auto sizes = network_macros(network);
    sizes.insert({{"WARPS", warps}, {"TILES", tiles}});
    const Index workgroups = std::min<Index>(ceil_div(network.batch, 4 * 16 * tiles), device.compute_units);
    return Plan{.steps = {Launch{
                    .program = hip_program("kernels/mlp/hip/split_infer.hip", "infer", network.dtype, sizes),
                    .arguments = fused_arguments(network, 0, network.batch),
                    .grid = {workgroups, 1, 1},
                    .workgroup = {32 * warps, 1, 1},
                    .dynamic_shared_bytes = shared_bytes}},
                .note = fmt::format("3 TF32 products, {} warps of {} samples", warps, 16 * tiles),
                .variants = {fmt::format("{} samples a warp", 16 * tiles)}};
}

}  // namespace nnbench::mlp
