#include <algorithm>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"
#include "kernels/mlp/mma_tiling.hpp"
#include "kernels/mlp/partial_sums.hpp"
#include "kernels/mlp/planners.hpp"

namespace nnbench::mlp {
namespace {

// As in pieces.hiph and pieces_layer.hiph.
constexpr Index group_samples = 64;
constexpr Index cut_value_bytes = 6;
constexpr Index tile_values = Index{16} * 16;
constexpr Index swizzle_period = 1024;
/// A warp's weights for so many terms take 96 registers.
constexpr Index most_cut_units = 128;

Index weight_tiles(const Layer& layer) {
    return tiles_of(layer.inputs) * tiles_of(layer.outputs);
}

/// Training keeps every level's values, and inference one level's at a time.
Index shared_units(const Network& network) {
    Index all = network.outputs;
    Index most = 0;
    for (const Layer& layer : network.layers) {
        all = round_up(all, 16) + round_up(layer.inputs, 16);
        most = std::max(most, round_up(layer.inputs, 16));
    }
    return network.is_training ? all : most;
}

}  // namespace

Planned plan_pieces(const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    if (!device.has(feature::wgmma)) return unsupported("needs NVIDIA's wgmma");
    if (network.dtype != DType::f32) return unsupported("is for f32 cases");
    if (network.hidden > max_unrolled_hidden || network.widest > most_cut_units)
        return unsupported(fmt::format("needs at most {} hidden layers, and sizes of at most {}",
                                       max_unrolled_hidden, most_cut_units));
    const Index warps = round_up(tiles_of(network.widest), 4);
    const Index shared_bytes = shared_units(network) * group_samples * cut_value_bytes + swizzle_period;
    // An estimate from the compiler's reports: the weights, two sets of sums, and in training the deltas.
    const Index registers = 12 * tiles_of(network.widest) + (network.is_training ? 156 : 104);
    const Index resident = resident_workgroups(device, warps, registers, shared_bytes);
    if (resident == 0) return unsupported("the values of 64 samples do not fit in shared memory");

    Index tiles = 0;
    for (const Layer& layer : network.layers) tiles += weight_tiles(layer);
    const Index cut_tiles = network.is_training ? 2 * tiles - weight_tiles(network.layers.front()) : tiles;
    const PartialSums sums(network,
                           std::min(ceil_div(network.batch, group_samples), resident * device.compute_units));
    const Index cut_offset = network.is_training ? sums.bytes() : 0;

    auto sizes = network_macros(network);
    const Launch cutting{
        .program = hip_program("kernels/mlp/hip/pieces_cut.hip", "cut_weights", network.dtype, sizes),
        .arguments = {BufferRef{"w"}, workspace(cut_offset)},
        .grid = {cut_tiles, 1, 1},
        .workgroup = {32, 1, 1}};
    sizes.insert({{"WARPS", warps}, {"RESIDENT", resident}, {"WIDEST_WGMMA", network.widest}});
    const char* entry = network.is_training ? "train" : "infer";
    Launch launch{.program = hip_program(fmt::format("kernels/mlp/hip/pieces_{}.hip", entry), entry,
                                         network.dtype, sizes),
                  .arguments = fused_arguments(network, 0, network.batch, workspace(cut_offset)),
                  .grid = {sums.slices(), 1, 1},
                  .workgroup = {32 * warps, 1, 1},
                  .dynamic_shared_bytes = shared_bytes};
    Plan plan{.workspace_bytes = cut_offset + cut_tiles * tile_values * cut_value_bytes,
              .note = fmt::format("6 bf16 products, {} x {} warps on each multiprocessor", resident, warps),
              .variants = {fmt::format("{} warps", warps)}};
    if (network.batch > sums.slices() * group_samples) plan.variants.emplace_back("several turns");
    if (network.is_training) {
        launch.arguments.emplace_back(workspace(plan.workspace_bytes));
        plan.workspace_bytes += sums.slices() * tiles * tile_values * size_of(DType::f32);
    }
    plan.steps = {cutting, launch};
    if (network.is_training) plan.steps.emplace_back(sums.finish(device));
    return plan;
}

}  // namespace nnbench::mlp
