#include "kernels/mlp/matrix/coopmat_tiling.hpp"

#include <optional>

namespace nnbench::mlp {
namespace {

constexpr Index max_subgroups = 16;
constexpr Index max_registers = 255;
/// Of a multiprocessor. Vulkan tells neither; these are NVIDIA's since Ampere.
constexpr Index multiprocessor_registers = 65536;
constexpr Index max_resident_workgroups = 16;

/// The side of the largest square shape that the device has and the shaders are built for.
std::optional<Index> matrix_side(const DeviceInfo& device) {
    for (const int side : {16, 8}) {
        const auto offers = [&](DType sums) {
            return std::ranges::contains(device.matrix_shapes, MatrixShape{side, side, side, sums});
        };
        // The sums are rounded as a matrix, which needs the f16 type too.
        if (offers(DType::f32) && offers(DType::f16)) return side;
    }
    return std::nullopt;
}

CoopmatTiling tile(const Network& network, Index side, Index own_tiles, Index sample_tiles) {
    // With no hidden layer, the subgroups share out the outputs.
    const Index wanted = ceil_div(network.hidden == 0 ? network.outputs : network.width, side);
    const Index subgroups = ceil_div(wanted, own_tiles);
    own_tiles = ceil_div(wanted, subgroups);
    const Index width = subgroups * own_tiles;
    return {.side = side,
            .subgroups = subgroups,
            .own_tiles = own_tiles,
            .sample_tiles = sample_tiles,
            .kept_levels = network.is_training ? network.hidden : std::min<Index>(network.hidden, 1),
            .tiles = {ceil_div(network.inputs, side), width, network.hidden,
                      network.hidden == 0 ? width : ceil_div(network.outputs, side)}};
}

/// A thread's registers, were the subgroup 32 wide and the tiles 16: 8 for a fragment of sums, 4 for a factor.
Index registers(const Network& network, const CoopmatTiling& tiling) {
    Index sums = tiling.own_tiles * tiling.sample_tiles;
    if (network.is_training) sums += tiling.weight_fragments() + tiling.bias_tiles();
    const Index next_samples = ceil_div(tiling.tiles.inputs * tiling.sample_tiles, tiling.subgroups);
    return 32 + 8 * sums + 4 * (tiling.sample_tiles + tiling.own_tiles + next_samples);
}

bool fits(const Network& network, const CoopmatTiling& tiling, const DeviceInfo& device, bool any) {
    const Index threads = tiling.subgroups * device.subgroup_size;
    if (tiling.subgroups > max_subgroups || threads > device.max_workgroup_size) return false;
    if (16 * tiling.shared_vectors() > device.shared_memory_bytes) return false;
    return any || device.is_cpu ||
           registers(network, tiling) <= std::min(max_registers, multiprocessor_registers / threads);
}

struct Trial {
    Index own, samples, other;
    bool lane_order = true;
};

Trial trial(int variant, const Network& network) {
    static const std::vector<Trial> table[2][3] = {
        {{{2, 4, 4, false}, {2, 4, 1}, {2, 4, 16}, {2, 2, 4}, {2, 2, 16}, {1, 4, 4}, {1, 8, 4}, {2, 8, 4}, {2, 1, 8}},
         {{2, 4, 4, false}, {2, 4, 1}, {2, 4, 16}, {4, 2, 4}, {4, 4, 4}, {1, 4, 4}, {1, 8, 4}, {2, 8, 4}, {2, 2, 8}},
         {{2, 4, 4, false}, {2, 4, 1}, {2, 4, 16}, {4, 2, 4}, {4, 4, 4}, {8, 2, 4}, {1, 8, 4}, {2, 8, 4}, {2, 6, 4}}},
        {{{2, 2, 8, false}, {2, 2, 8}, {2, 4, 8}, {2, 4, 4}, {1, 4, 4}, {1, 4, 6}, {1, 4, 8}, {1, 2, 8}, {1, 8, 4}},
         {{1, 4, 2, false}, {1, 4, 2}, {1, 4, 3}, {1, 4, 4}, {1, 6, 2}, {1, 2, 3}, {1, 2, 4}, {2, 2, 4}, {2, 1, 4}},
         {{1, 3, 1, false}, {1, 2, 1}, {1, 1, 1}, {1, 3, 2}}}};
    const auto& list = table[network.is_training][network.width <= 32 ? 0 : network.width <= 64 ? 1 : 2];
    return variant <= std::ssize(list) ? list[variant - 1] : Trial{};
}

}  // namespace

Index CoopmatTiling::shared_vectors() const {
    const Index pitch = (tiles.inputs + kept_levels * tiles.width + tiles.outputs) * side / 8 | 1;
    // At the end of training, each subgroup passes a fragment of f32 through the same memory.
    return std::max(samples() * pitch, subgroups * side * side / 4);
}

std::expected<CoopmatTiling, std::string> coopmat_tiling(int variant, const Network& network,
                                                         const DeviceInfo& device) {
    const auto side = matrix_side(device);
    if (!side) return unsupported("the device has no cooperative matrices of 16x16x16 or 8x8x8");
    if (variant > 0) {
        const Trial wanted = trial(variant, network);
        if (wanted.own == 0 || network.batch < 1 << 20 || network.width < 32 || device.is_cpu)
            return unsupported("is tuned for a million samples or more");
        CoopmatTiling tiling = tile(network, *side, wanted.own, wanted.samples);
        tiling.resident = tiling.passes = wanted.other;
        tiling.lane_order = wanted.lane_order;
        if (!fits(network, tiling, device, true)) return unsupported("does not fit");
        return tiling;
    }
    for (const Index sample_tiles : {4, 3, 2, 1}) {
        for (const Index own_tiles : {2, 1, 3, 4}) {
            CoopmatTiling tiling = tile(network, *side, own_tiles, sample_tiles);
            if (!fits(network, tiling, device, false)) continue;
            const Index threads = tiling.subgroups * device.subgroup_size;
            tiling.resident = std::clamp<Index>(multiprocessor_registers / (threads * registers(network, tiling)), 1,
                                                max_resident_workgroups);
            return tiling;
        }
    }
    return unsupported("the network does not fit registers and shared memory");
}

}  // namespace nnbench::mlp
