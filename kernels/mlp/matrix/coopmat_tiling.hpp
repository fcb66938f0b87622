#pragma once

#include <expected>
#include <string>

#include "kernels/mlp/matrix/sizes.hpp"

namespace nnbench::mlp {

/// How a workgroup shares out its samples and the network. The names are those of levels.slang.
struct CoopmatTiling {
    Index side = 0;  ///< Of a tile: the device's cooperative matrix.
    Index subgroups = 0;
    Index own_tiles = 0;
    Index sample_tiles = 0;
    Index kept_levels = 0;
    Sizes tiles;
    Index resident = 0;  ///< Workgroups on each multiprocessor: an estimate.
    Index passes = 4;
    bool lane_order = true;

    [[nodiscard]] Index samples() const { return sample_tiles * side; }
    [[nodiscard]] Index shared_vectors() const;
    [[nodiscard]] Index weight_fragments() const { return tiles.weight_count() / subgroups; }
    [[nodiscard]] Index bias_tiles() const { return std::max(own_tiles, ceil_div(tiles.outputs, subgroups)); }
};

std::expected<CoopmatTiling, std::string> coopmat_tiling(int variant, const Network& network,
                                                         const DeviceInfo& device);

}  // namespace nnbench::mlp
