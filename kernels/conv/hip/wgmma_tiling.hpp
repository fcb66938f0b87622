#pragma once

#include <array>
#include <vector>

#include "kernels/conv/hip/job.hpp"

namespace nnbench::conv_hip {

/// How a tile's inputs reach shared memory; see wgmma_tile.hiph.
enum class Feed { im2col, halo };

/// One configuration of wgmma.hip, whose comments explain the words.
struct WgmmaTiling {
    static constexpr Index block_pixels = 64;
    static constexpr Index scratch_bytes = 1408;

    Feed feed = Feed::im2col;
    Index consumers = 1;
    Index blocks = 1;
    Index columns = 0;
    Index row_bytes = 0;
    std::array<Index, 3> box{1, 1, 1};  ///< A halo tile's blocks along depth, height and width.
    Index splits = 1;

    // These follow from the above and the shape.
    Index run = 1;
    Index stages = 0;
    bool resident = false;
    Index shared_bytes = 0;
    Index work_items = 0;
    double cycles = 0;  ///< An estimate, only good for ranking.

    [[nodiscard]] Index pixels() const { return consumers * blocks * block_pixels; }
    /// The inputs under a halo tile along height (1) or width (2).
    [[nodiscard]] Index halo(const ConvShape& shape, int axis) const;
    /// A thread's registers at launch, which the producer and the consumers then share out anew.
    [[nodiscard]] Index launch_registers() const { return 512 / (consumers + 1) / 8 * 8; }
    [[nodiscard]] Index consumer_registers() const {
        return consumers <= 2 ? 232 : consumers == 3 ? 160 : 112;
    }
    [[nodiscard]] Index producer_registers() const { return consumers <= 2 ? 40 : 32; }
};

/// For each tile size that fits the device, the best configuration. The shape is a packed one.
std::vector<WgmmaTiling> wgmma_tilings(const Job& job, Feed feed, const DeviceInfo& device);

}  // namespace nnbench::conv_hip
