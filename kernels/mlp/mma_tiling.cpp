#include "kernels/mlp/mma_tiling.hpp"

#include <algorithm>

#include "kernels/mlp/arguments.hpp"

namespace nnbench::mlp {
namespace {

constexpr Index max_registers = 255;
constexpr Index max_resident_warps = 24;
constexpr Index max_wgmma_columns = 256;
/// What the driver keeps of a multiprocessor's shared memory for each workgroup.
constexpr Index reserved_shared_bytes = 1024;

/// The gradient's 16 x 16 tiles that one warp sums, as `split_of` in gradients.hiph shares them out.
Index gradient_tiles(const Layer& layer, Index warps) {
    Index fewest = max_index;
    for (Index down = 1; down <= warps; down *= 2)
        fewest = std::min(
            fewest, ceil_div(tiles_of(layer.outputs), down) * ceil_div(tiles_of(layer.inputs), warps / down));
    return fewest;
}

/// An estimate from the compiler's reports. A few spills cost little.
Index registers(const Network& network, const MmaTiling& tiling) {
    Index widest_pair = 0;
    Index gradients = 0;
    for (const Layer& layer : network.layers) {
        widest_pair = std::max(widest_pair, tiles_of(layer.inputs) + tiles_of(layer.outputs));
        gradients += 8 * gradient_tiles(layer, tiling.warps);
    }
    // mma.sync has two layers' halves and one tile of sums, and wgmma whole layers' sums. In training it is
    // the quicker even when it spills, but one layer's sums must fit.
    const Index halves = 4 * widest_pair + 8;
    const Index whole =
        network.is_training ? std::max(halves, 8 * tiles_of(network.widest) + 8) : 8 * widest_pair - 4;
    const Index values = tiling.uses_wgmma ? whole : halves;
    const Index next_samples = 4 * tiling.tiles * tiles_of(network.inputs);
    return 28 + tiling.tiles * values + (network.is_training ? gradients : next_samples);
}

/// Each of a multiprocessor's four schedulers has 512 registers for each lane.
Index resident_warps(Index registers) {
    return registers > max_registers ? 0 : std::min(512 / round_up(registers, 8) * 4, max_resident_warps);
}

Index shared_bytes(const Network& network, const MmaTiling& tiling) {
    Index bytes = 0;
    Index sample_tiles = tiles_of(network.inputs);
    for (const Layer& layer : network.layers) {
        bytes += tiles_of(layer.outputs) * (512 * tiles_of(layer.inputs) + (tiling.uses_wgmma ? 512 : 128));
        sample_tiles += tiles_of(layer.outputs);
    }
    return bytes + (network.is_training ? 512 * tiling.warps * tiling.tiles * sample_tiles : 0);
}

std::vector<MmaTiling> training_candidates(const Network& network, const DeviceInfo& device) {
    std::vector<MmaTiling> list;
    // wgmma does best with a warp for each 16 units of a layer.
    if (device.has(feature::wgmma) && network.widest <= 128)
        list.push_back({round_up(tiles_of(network.widest), 4), network.widest <= 32 ? 2 : 1, true});
    if (network.widest <= 32) {
        list.insert(list.end(), {{4, 2}, {2, 4}, {2, 2}, {4, 1}});
    } else {
        list.insert(list.end(), {{4, 2}, {8, 2}, {8, 1}, {4, 1}});
    }
    return list;
}

std::vector<MmaTiling> candidates(const Network& network, const DeviceInfo& device) {
    if (network.is_training) return training_candidates(network, device);
    std::vector<MmaTiling> list;
    // A layer of one tile is a single product, which is over sooner than wgmma's wait for it.
    const bool is_one_tile = tiles_of(network.widest) == 1;
    if (is_one_tile) list.push_back({4, 4});
    for (const Index tiles : {1, 2}) {
        // One workgroup fills a multiprocessor, so that it has one copy of the weights.
        const Index warps = std::min(resident_warps(registers(network, {4, tiles, true})),
                                     4 * ceil_div(network.batch, 64 * tiles * device.compute_units));
        if (device.has(feature::wgmma) && network.widest <= max_wgmma_columns && warps > 0)
            list.push_back({warps, tiles, true});
    }
    list.push_back({8, 2});
    if (!is_one_tile) list.push_back({4, 4});
    list.push_back({8, 1});
    return list;
}

}  // namespace

Index resident_workgroups(const DeviceInfo& device, Index warps, Index registers, Index shared_bytes) {
    return std::min((device.shared_memory_bytes + reserved_shared_bytes) /
                        (shared_bytes + reserved_shared_bytes + static_shared_bytes),
                    resident_warps(registers) / warps);
}

std::vector<MmaTiling> mma_tilings(const Network& network, const DeviceInfo& device) {
    std::vector<MmaTiling> tilings = candidates(network, device);
    for (MmaTiling& tiling : tilings) {
        tiling.shared_bytes = shared_bytes(network, tiling);
        tiling.resident =
            resident_workgroups(device, tiling.warps, registers(network, tiling), tiling.shared_bytes);
    }
    std::erase_if(tilings, [](const MmaTiling& tiling) { return tiling.resident == 0; });
    return tilings;
}

}  // namespace nnbench::mlp
