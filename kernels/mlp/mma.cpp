#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"
#include "kernels/mlp/partial_sums.hpp"
#include "kernels/mlp/planners.hpp"

namespace nnbench::mlp {
namespace {

constexpr Index registers_per_unit = 65536;
constexpr Index max_registers = 255;

struct Tiling {
    Index warps = 0;
    Index tiles = 0;  ///< Of 16 samples, for each warp.
    Index shared_bytes = 0;
    Index resident = 0;  ///< Workgroups on each multiprocessor.
};

Index tiles_of(Index units) {
    return ceil_div(units, 16);
}

/// The gradient's 16 x 16 tiles that one warp sums, as `split_of` in gradients.hiph shares them out.
Index gradient_tiles(const Layer& layer, Index warps) {
    Index fewest = max_index;
    for (Index down = 1; down <= warps; down *= 2)
        fewest = std::min(
            fewest, ceil_div(tiles_of(layer.outputs), down) * ceil_div(tiles_of(layer.inputs), warps / down));
    return fewest;
}

/// Nothing if the network does not fit registers and shared memory that way.
std::optional<Tiling> fit(const Network& network, Index warps, Index tiles, const DeviceInfo& device) {
    const auto pitch = [](Index units) { return 32 * tiles_of(units) + 16; };
    Index shared_bytes = 0;
    Index sample_bytes = pitch(network.inputs);
    Index fragments = 0;
    Index gradients = 0;
    for (const Layer& layer : network.layers) {
        shared_bytes += tiles_of(layer.outputs) * (16 * pitch(layer.inputs) + 128);
        sample_bytes += pitch(layer.outputs);
        fragments = std::max(fragments, tiles_of(layer.inputs) + tiles_of(layer.outputs));
        gradients += gradient_tiles(layer, warps);
    }
    Index registers = 28 + tiles * (4 * fragments + 8);
    if (network.is_training) {
        shared_bytes += warps * tiles * 16 * sample_bytes;
        registers += 8 * gradients;
    } else {
        registers += 4 * tiles * tiles_of(network.inputs);
    }
    const Index resident =
        std::min({(device.shared_memory_bytes + 1024) / (shared_bytes + 1024 + static_shared_bytes),
                  registers_per_unit / (32 * std::max<Index>(warps, 4) * round_up(registers, 8)) *
                      std::max<Index>(4 / warps, 1),
                  24 / warps});
    if (registers > max_registers || resident == 0) return std::nullopt;
    return Tiling{warps, tiles, shared_bytes, resident};
}

/// Warps, and tiles for each, best first.
std::vector<std::pair<Index, Index>> preferred_tilings(const Network& network) {
    if (!network.is_training) return {{8, 2}, {4, 4}, {4, 2}, {4, 3}, {8, 1}};
    if (network.widest <= 32) return {{2, 2}, {4, 2}, {2, 4}, {1, 2}, {4, 1}};
    return {{4, 2}, {8, 2}, {8, 1}, {4, 1}};
}

}  // namespace

Planned plan_mma(Index rank, const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    if (!device.has(feature::mma)) return unsupported("needs NVIDIA's mma.sync");
    if (network.dtype != DType::f16) return unsupported("needs f16");
    if (network.hidden > max_unrolled_hidden)
        return unsupported(fmt::format("needs at most {} hidden layers", max_unrolled_hidden));
    if (rank > 0 && network.batch < Index{1} << 20)
        return unsupported("is tuned for a million samples or more");
    std::vector<Tiling> tilings;
    for (const auto& [warps, tiles] : preferred_tilings(network)) {
        if (const auto tiling = fit(network, warps, tiles, device)) tilings.push_back(*tiling);
    }
    if (rank >= std::ssize(tilings))
        return unsupported("the network does not fit registers and shared memory");
    const auto [warps, tiles, shared_bytes, resident] = tilings[rank];

    auto sizes = network_macros(network);
    sizes.insert({{"WARPS", warps}, {"TILES", tiles}, {"RESIDENT", resident}});
    const Index workgroups =
        std::min(ceil_div(network.batch, 16 * warps * tiles), resident * device.compute_units);
    const char* entry = network.is_training ? "train" : "infer";
    Launch launch{
        .program = hip_program(fmt::format("kernels/mlp/hip/mma_{}.hip", entry), entry, network.dtype, sizes),
        .arguments = fused_arguments(network, 0, network.batch),
        .grid = {workgroups, 1, 1},
        .workgroup = {32 * warps, 1, 1},
        .dynamic_shared_bytes = shared_bytes};
    const std::string note =
        fmt::format("{} x {} warps of {} samples on each multiprocessor", resident, warps, 16 * tiles);
    if (!network.is_training) return Plan{.steps = {std::move(launch)}, .note = note};
    const PartialSums sums(network, workgroups);
    launch.grid[0] = sums.slices();
    return Plan{
        .steps = {std::move(launch), sums.finish(device)}, .workspace_bytes = sums.bytes(), .note = note};
}

}  // namespace nnbench::mlp
