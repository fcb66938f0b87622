#include "kernels/mlp/matrix/coopmat_tiling.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace nnbench::mlp {
namespace {

constexpr Index max_registers = 255;
/// Of a multiprocessor. Vulkan tells none of them; these fit the times of NVIDIA's.
constexpr Index multiprocessor_registers = 65536;
constexpr Index multiprocessor_shared_bytes = Index{96} * 1024;
constexpr Index max_resident_workgroups = 16;
constexpr Index min_batch_to_tune = Index{1} << 16;

/// The best shape that the device has and the shaders are built for.
std::expected<MatrixShape, std::string> matrix_shape(DType dtype, const DeviceInfo& device) {
    const auto offers = [&](int rows, int terms, DType sums) {
        return std::ranges::contains(device.matrix_shapes, MatrixShape{rows, rows, terms, sums, dtype});
    };
    // The sums are rounded as a matrix: to sums of f16, or to a factor of bf16.
    switch (dtype) {
        case DType::f16:
            for (const auto& [rows, terms] : {std::pair(16, 16), std::pair(8, 8), std::pair(8, 16)}) {
                if (offers(rows, terms, DType::f32) && offers(rows, terms, dtype))
                    return MatrixShape{rows, rows, terms};
            }
            return unsupported("the device has no cooperative matrices of 16x16x16, 8x8x16 or 8x8x8");
        case DType::bf16:
            if (offers(16, 16, DType::f32) && device.has(feature::matrix_conversions))
                return MatrixShape{16, 16, 16, DType::f32, dtype};
            return unsupported("the device has no bf16 cooperative matrices of 16x16x16 with conversions");
        case DType::f32:
        case DType::i32:
        case DType::i64:
        case DType::boolean:
            return unsupported("cooperative matrices take f16 or bf16 factors");
    }
    std::unreachable();
}

CoopmatTiling tile(const Network& network, const MatrixShape& matrix, Index own_tiles, Index sample_tiles) {
    const Index side = matrix.k;
    // With no hidden layer, the subgroups share out the outputs.
    const Index wanted = ceil_div(network.hidden == 0 ? network.outputs : network.width, side);
    const Index subgroups = ceil_div(wanted, own_tiles);
    own_tiles = ceil_div(wanted, subgroups);
    const Index width = subgroups * own_tiles;
    return {.side = side,
            .matrix_rows = matrix.m,
            .subgroups = subgroups,
            .own_tiles = own_tiles,
            .sample_tiles = sample_tiles,
            .kept_levels = network.is_training ? network.hidden : std::min<Index>(network.hidden, 1),
            .tiles = {ceil_div(network.inputs, side), width, network.hidden,
                      network.hidden == 0 ? width : ceil_div(network.outputs, side)}};
}

/// A thread's registers, were the subgroup 32 wide and the tiles 16: 8 for a fragment of sums, 4 for a
/// factor.
Index registers(const Network& network, const CoopmatTiling& tiling) {
    Index sums = tiling.own_tiles * tiling.sample_tiles;
    if (network.is_training) sums += tiling.weight_fragments() + tiling.bias_fragments();
    const Index next_samples = ceil_div(tiling.tiles.inputs * tiling.sample_tiles, tiling.subgroups);
    return 32 + 8 * sums + 4 * (tiling.sample_tiles + tiling.own_tiles + next_samples);
}

bool fits(const Network& network, const CoopmatTiling& tiling, const DeviceInfo& device) {
    const Index threads = tiling.subgroups * device.subgroup_size;
    if (threads > device.max_workgroup_size || 16 * tiling.shared_vectors() > device.shared_memory_bytes)
        return false;
    if (network.is_training &&
        std::max(tiling.weight_fragments(), tiling.bias_fragments()) > tiling.max_fragments())
        return false;
    return device.is_cpu ||
           registers(network, tiling) <= std::min(max_registers, multiprocessor_registers / threads);
}

Index resident_workgroups(const Network& network, const CoopmatTiling& tiling, const DeviceInfo& device) {
    const Index threads = tiling.subgroups * device.subgroup_size;
    return std::clamp<Index>(std::min(multiprocessor_registers / (threads * registers(network, tiling)),
                                      multiprocessor_shared_bytes / (16 * tiling.shared_vectors())),
                             1, max_resident_workgroups);
}

/// Wider strips read the activations less often. In training the gradients leave no registers for them.
Index own_tiles(const Network& network, Index side) {
    if (network.is_training) return 1;
    return network.width > 6 * side ? 4 : 2;
}

}  // namespace

Index CoopmatTiling::shared_vectors() const {
    const Index pitch = (tiles.inputs + kept_levels * tiles.width + tiles.outputs) * side / 8 | 1;
    // At the end of training, each subgroup passes a fragment of f32 through the same memory.
    return std::max(samples() * pitch, subgroups * side * side / 4);
}

std::expected<CoopmatTiling, std::string> coopmat_tiling(SampleGroups groups, const Network& network,
                                                         const DeviceInfo& device) {
    const auto matrix = matrix_shape(network.dtype, device);
    if (!matrix) return unsupported(matrix.error());
    if (network.is_training && network.hidden > max_unrolled_hidden)
        return unsupported(fmt::format("trains at most {} hidden layers", max_unrolled_hidden));
    if (groups == SampleGroups::halved && network.batch < min_batch_to_tune)
        return unsupported(fmt::format("a second tiling is tried from {} samples", min_batch_to_tune));
    for (Index sample_tiles = network.is_training ? 4 : 2; sample_tiles > 0; --sample_tiles) {
        CoopmatTiling tiling = tile(network, *matrix, own_tiles(network, matrix->k), sample_tiles);
        if (!fits(network, tiling, device)) continue;
        if (groups == SampleGroups::halved) {
            if (sample_tiles == 1) return unsupported("there is no smaller group of samples");
            tiling.sample_tiles = ceil_div(sample_tiles, 2);
        }
        tiling.resident = resident_workgroups(network, tiling, device);
        return tiling;
    }
    return unsupported("the network does not fit registers and shared memory");
}

}  // namespace nnbench::mlp
