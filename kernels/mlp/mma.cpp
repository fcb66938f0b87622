#include <algorithm>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"
#include "kernels/mlp/mma_tiling.hpp"
#include "kernels/mlp/partial_sums.hpp"
#include "kernels/mlp/planners.hpp"

namespace nnbench::mlp {

Planned plan_mma(Index rank, const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    if (!device.has(feature::mma)) return unsupported("needs NVIDIA's mma.sync");
    if (format_of(network.dtype).bits != 16) return unsupported("needs f16 or bf16");
    if (network.hidden > max_unrolled_hidden)
        return unsupported(fmt::format("needs at most {} hidden layers", max_unrolled_hidden));
    if (rank > 0 && network.batch < 64 * device.compute_units)
        return unsupported("too few samples for a further tiling to matter");
    const std::vector<MmaTiling> tilings = mma_tilings(network, device);
    if (tilings.empty()) return unsupported("the network does not fit registers and shared memory");
    if (rank >= std::ssize(tilings)) return unsupported("no further tiling fits");
    const auto [warps, tiles, uses_wgmma, shared_bytes, resident] = tilings[rank];

    auto sizes = network_macros(network);
    sizes.insert({{"WARPS", warps},
                  {"TILES", tiles},
                  {"RESIDENT", resident},
                  {"WGMMA", uses_wgmma},
                  {"WIDEST_WGMMA", network.widest}});
    const Index workgroups =
        std::min(ceil_div(network.batch, 16 * warps * tiles), resident * device.compute_units);
    const char* entry = network.is_training ? "train" : "infer";
    Launch launch{
        .program = hip_program(fmt::format("kernels/mlp/hip/mma_{}.hip", entry), entry, network.dtype, sizes),
        .arguments = fused_arguments(network, 0, network.batch),
        .grid = {workgroups, 1, 1},
        .workgroup = {32 * warps, 1, 1},
        .dynamic_shared_bytes = shared_bytes};
    const std::string note = fmt::format("{}, {} x {} warps of {} samples on each multiprocessor",
                                         uses_wgmma ? "wgmma" : "mma.sync", resident, warps, 16 * tiles);
    const std::vector variants{
        fmt::format("{}, {} samples a warp", uses_wgmma ? "wgmma" : "mma.sync", 16 * tiles)};
    if (!network.is_training) return Plan{.steps = {std::move(launch)}, .note = note, .variants = variants};
    const PartialSums sums(network, workgroups);
    launch.grid[0] = sums.slices();
    return Plan{.steps = {std::move(launch), sums.finish(device)},
                .workspace_bytes = sums.bytes(),
                .note = note,
                .variants = variants};
}

}  // namespace nnbench::mlp
