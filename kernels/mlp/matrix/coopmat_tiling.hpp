#pragma once

#include <expected>
#include <string>

#include "kernels/mlp/matrix/sizes.hpp"

namespace nnbench::mlp {

/// How a workgroup shares out its samples and the network. The names are those of levels.slang.
struct CoopmatTiling {
    Index side = 0;         ///< Of a tile: the terms of the device's cooperative matrix.
    Index matrix_rows = 0;  ///< Of that matrix. If they are fewer, a tile is several matrices.
    Index subgroups = 0;
    Index own_tiles = 0;
    Index sample_tiles = 0;
    Index kept_levels = 0;
    Sizes tiles;
    Index resident = 0;  ///< Workgroups on each multiprocessor: an estimate.

    [[nodiscard]] Index samples() const { return sample_tiles * side; }
    [[nodiscard]] Index shared_vectors() const;
    // What one subgroup sums in training.
    [[nodiscard]] Index weight_fragments() const { return tiles.weight_count() / subgroups; }
    [[nodiscard]] Index bias_tiles() const { return ceil_div(tiles.outputs, subgroups); }
    /// As in gradients.slang.
    [[nodiscard]] Index max_fragments() const { return Index{24} * 16 * 16 / (side * side); }
    [[nodiscard]] Index bias_fragments() const { return ceil_div(tiles.hidden + 1, side) * bias_tiles(); }
};

/// More samples at a time read the weights less often, and fewer let more workgroups be resident.
enum class SampleGroups { largest, halved };

std::expected<CoopmatTiling, std::string> coopmat_tiling(SampleGroups groups, const Network& network,
                                                         const DeviceInfo& device);

}  // namespace nnbench::mlp
