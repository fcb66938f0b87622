#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "kernels/conv/hip/packing.hpp"

namespace nnbench::conv_hip {

/// How a tile's inputs lie in shared memory; see wgmma_tile.hiph.
enum class Feed { im2col, halo };

/// The epilogues of wgmma_epilogue.hiph.
enum class Store { elements, vectors, rows, tensor, planes, lines };

/// A job as wgmma.hip sees it.
struct PackedJob {
    Job job;  ///< With the packed shape.
    Pack x;
    Pack w;
    Index y_positions = 0;  ///< Of a sample, before any axes were merged.
    /// So many narrow groups count as one in the shape, so that a row of inputs is a whole cache line.
    Index joined = 1;

    /// Before any padding, where nothing is folded.
    [[nodiscard]] Index weight_channels() const { return w.gather.c * job.shape.groups; }
};

/// A thread's part in one call of `gather_rows` in wgmma_gather.hiph.
struct GatherShare {
    Index load_pixels = 1;
    Index unit_bytes = 0;
    Index unit_loads = 0;
    Index units = 0;  ///< Of all threads.
    Index rounds = 0;
    Index batch = 0;
};

/// One configuration of wgmma.hip, whose comments explain the words.
struct WgmmaTiling {
    static constexpr Index block_pixels = 64;

    Feed feed = Feed::im2col;
    Index consumers = 1;
    Index blocks = 1;
    Index columns = 0;
    Index row_bytes = 0;
    std::array<Index, 3> box{1, 1, 1};  ///< A halo tile's blocks along depth, height and width.
    Index block_width = 8;
    Index splits = 1;
    bool resident = false;
    Index gather_teams = 0;  ///< 0 where tensor copies bring the inputs.
    bool gathers_weights = false;
    Store store = Store::elements;

    // These follow from the above and the shape.
    Index steps = 0;
    Index step_taps = 1;    ///< Of the longest step. Only the lattices of a stride differ.
    Index tap_steps = 0;    ///< The taps of all steps together.
    Index input_rows = 0;   ///< Of a step.
    Index weight_rows = 0;  ///< Of the longest step.
    Index run = 1;
    Index consumer_registers = 0;
    Index producer_registers = 0;
    GatherShare x_share;
    GatherShare w_share;
    Index store_bytes = 0;
    Index scratch_bytes = 0;
    Index stages = 0;
    Index shared_bytes = 0;
    Index work_items = 0;
    Index workgroups = 0;
    double cycles = 0;  ///< An estimate for the whole plan, only good for ranking.

    [[nodiscard]] Index pixels() const { return consumers * blocks * block_pixels; }
    [[nodiscard]] bool gathers() const { return gather_teams > 0; }
    [[nodiscard]] Index warpgroups() const { return consumers + (gathers() ? 2 : 1); }
    /// The products of 32 bytes that a step has for each block.
    [[nodiscard]] Index slices() const { return step_taps * row_bytes / 32; }
    /// The outputs of a halo tile along an axis, and one lattice of the inputs under them.
    [[nodiscard]] Index extent(int axis) const {
        return box[axis] * std::array{Index{1}, block_pixels / block_width, block_width}[axis];
    }
    [[nodiscard]] Index halo(const ConvShape& shape, int axis) const {
        return extent(axis) +
               (shape.axes[axis].filter - 1) / shape.axes[axis].stride * shape.axes[axis].dilation;
    }
    [[nodiscard]] Index halo_tiles(const ConvShape& shape) const {
        Index count = shape.n;
        for (const int axis : {0, 1, 2}) count *= ceil_div(shape.axes[axis].out, extent(axis));
        return count;
    }
    /// Whether a launch of pack.hip comes first.
    [[nodiscard]] bool packs_x(const PackedJob& packed) const { return packed.x.is_needed && !gathers(); }
    [[nodiscard]] bool packs_w(const PackedJob& packed) const {
        return packed.w.is_needed && !gathers_weights;
    }
    /// Narrower groups must run side by side for memory to move whole pairs of cache lines.
    [[nodiscard]] bool goes_group_by_group(const Job& job) const {
        const Index narrower = std::min(job.shape.channels_per_group(), job.shape.filters_per_group());
        return job.shape.groups > 1 && !resident && narrower * size_of(job.dtype) >= 256;
    }
    [[nodiscard]] Index weight_row_bytes(const PackedJob& packed) const {
        const Job& job = packed.job;
        return job.has_transposed_weights ? widest_dividing(columns * size_of(job.dtype), 128)
                                          : row_bytes / packed.joined;
    }
    /// The filters that `Store::planes` and `Store::lines` transpose at a time.
    [[nodiscard]] Index plane_filters() const { return columns % 32 == 0 ? 32 : 16; }
    /// Partial sums are floats.
    [[nodiscard]] DType output_dtype(const Job& job) const { return splits > 1 ? DType::f32 : job.dtype; }
};

/// The choices with the rest filled in, if they fit the device.
std::optional<WgmmaTiling> fitted(WgmmaTiling tiling, const PackedJob& packed, const DeviceInfo& device);

double estimated_cycles(const WgmmaTiling& tiling, const PackedJob& packed, const DeviceInfo& device);

/// Every configuration with this feed that fits the device.
std::vector<WgmmaTiling> wgmma_tilings(const PackedJob& packed, Feed feed, const DeviceInfo& device);

/// On the tensors that `packed.job` names.
Launch wgmma_launch(const PackedJob& packed, const WgmmaTiling& tiling, const DeviceInfo& device);

/// The limits of a tensor map's fields and of a copy's coordinates.
bool can_feed(const ConvShape& shape, Feed feed);

}  // namespace nnbench::conv_hip
