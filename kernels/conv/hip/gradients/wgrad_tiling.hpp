#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "kernels/conv/hip/wgmma_tiling.hpp"

namespace nnbench::conv_hip {

/// How workgroups share out the tiles' steps; see wgrad_shares.hiph.
struct WgradShares {
    Index workgroups = 0;
    Index even_parts = 0;
    Index even_steps = 0;
    Index parts = 0;  ///< Of the tile that has the most.
};

/// One configuration of wgrad_wgmma.hip. It and wgrad_tile.hiph explain the words.
struct WgradTiling {
    Packing packing;
    Index merged = 1;  ///< The case's groups in one of the packed shape's.
    Feed feed = Feed::im2col;
    Index row_bytes = 128;
    Index panels = 1;
    Index dy_row_bytes = 128;
    Index filter_chunks = 1;
    Index tile_planes = 1;
    Index lines = 8;
    Index box_samples = 1;

    WgradShares shares;
    double cycles = 0;  ///< An estimate, only good for ranking.

    [[nodiscard]] const ConvShape& shape() const { return packing.shape; }
    [[nodiscard]] Index columns() const { return panels * row_bytes / 2; }
    [[nodiscard]] Index filters() const { return filter_chunks * dy_row_bytes / 2; }
    [[nodiscard]] Index consumers() const;
    [[nodiscard]] Index tiles() const;
    [[nodiscard]] Index steps() const;
    /// A step's boxes with a halo: samples, width, height and depth.
    [[nodiscard]] std::array<Index, 4> x_box() const;
    [[nodiscard]] std::array<Index, 4> dy_box() const;
    /// Of a step.
    [[nodiscard]] Index x_rows() const;
    [[nodiscard]] Index dy_rows() const;
    [[nodiscard]] Index stages(const DeviceInfo& device) const;
    [[nodiscard]] Index shared_bytes(const DeviceInfo& device) const;

    // These depend on the shares.
    [[nodiscard]] Index streaming_workgroups() const {
        return shares.workgroups - tiles() * shares.even_parts;
    }
    /// Whether the sums need neither adding up nor unpacking.
    [[nodiscard]] bool writes_dw() const;
    /// Of a tap, and the bytes of a sum and of a box's row, as they are stored.
    [[nodiscard]] Index stored_channels() const {
        return writes_dw() ? packing.w.gather.c : packing.w.padded_channels;
    }
    [[nodiscard]] Index sum_bytes() const { return writes_dw() ? 2 : 4; }
    [[nodiscard]] Index store_bytes() const { return std::min<Index>(128, row_bytes / 2 * sum_bytes()); }
    /// A warp's boxes for the copy engine, or 0 if it stores from its registers.
    [[nodiscard]] Index store_buffers(const DeviceInfo& device) const;
};

/// To channels last, with each group's filters filled out to 16 bytes.
Pack dy_pack(const ConvShape& shape);

/// Every configuration that fits the device, each with its best shares.
std::vector<WgradTiling> wgrad_tilings(const Job& job, const DeviceInfo& device);

/// Sets the shares that are quickest by estimate, and `cycles`.
void choose_shares(WgradTiling& tiling, const Job& job, const DeviceInfo& device);

}  // namespace nnbench::conv_hip
