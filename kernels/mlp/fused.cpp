#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"
#include "kernels/mlp/partial_sums.hpp"
#include "kernels/mlp/planners.hpp"

namespace nnbench::mlp {

Planned plan_fused(const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    if (network.hidden > max_unrolled_hidden)
        return unsupported(fmt::format("needs at most {} hidden layers", max_unrolled_hidden));
    Index all_rows = round_up(network.inputs, 4);
    Index packed_floats = 0;
    for (const Layer& layer : network.layers) {
        all_rows += round_up(layer.outputs, 4);
        packed_floats += round_up(layer.outputs, 4) * (1 + 2 * round_up(layer.inputs, 4));
    }
    const Index widest = round_up(network.widest, 4);
    const auto shared_bytes = [&](Index samples) {
        return 4 * (network.is_training ? all_rows : 2 * widest) * (samples + 4);
    };
    const Index available = device.shared_memory_bytes - static_shared_bytes;
    Index samples = 128;
    while (samples > 16 && (samples * widest > 8192 || shared_bytes(samples) > available)) samples /= 2;
    if (shared_bytes(samples) > available)
        return unsupported("16 samples' activations do not fit shared memory");
    const Index threads = std::clamp<Index>(std::bit_floor(word(samples * widest / 32)), 64, 256);

    auto sizes = network_macros(network);
    Program pack = hip_program("kernels/mlp/hip/fused_pack.hip", "pack", network.dtype, sizes);
    sizes.insert(
        {{"TRAINING", network.is_training}, {"WIDEST", widest}, {"SAMPLES", samples}, {"THREADS", threads}});
    const Index tiles = ceil_div(network.batch, samples);
    const Index resident = std::clamp<Index>(available / shared_bytes(samples), 1, 8);
    const PartialSums sums(network, std::min(tiles, resident * device.compute_units));
    const BufferRef packed = workspace(network.is_training ? sums.bytes() : 0);

    Plan plan{.workspace_bytes = packed.offset + 4 * packed_floats,
              .note = fmt::format("{} samples on {} threads", samples, threads),
              .variants = {fmt::format("tiles of {} samples", samples),
                           tiles > resident * device.compute_units ? "several tiles a workgroup"
                                                                   : "one tile a workgroup"}};
    plan.steps.emplace_back(Launch{.program = std::move(pack),
                                   .arguments = {BufferRef{"w"}, biases_from(network), packed},
                                   .grid = {std::min<Index>(ceil_div(widest * widest, 256), 1024), 1, 1},
                                   .workgroup = {256, 1, 1}});
    Launch launch{.program = hip_program("kernels/mlp/hip/fused.hip", network.is_training ? "train" : "infer",
                                         network.dtype, sizes),
                  .arguments = {BufferRef{"x"}, packed, BufferRef{"y"}, network.batch},
                  .grid = folded_grid(tiles, device),
                  .workgroup = {threads, 1, 1},
                  .dynamic_shared_bytes = shared_bytes(samples)};
    if (network.is_training) {
        launch.arguments = {BufferRef{"x"}, packed, BufferRef{"target"}, workspace(), network.batch};
        launch.grid = {sums.slices(), 1, 1};
        plan.steps.emplace_back(sums.clear());
    }
    plan.steps.emplace_back(std::move(launch));
    if (network.is_training) plan.steps.emplace_back(sums.finish(device));
    return plan;
}

}  // namespace nnbench::mlp
