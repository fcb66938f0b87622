#pragma once

#include <array>
#include <vector>

#include "harness/core/device.hpp"
#include "references/conv/shape.hpp"

namespace nnbench::conv_hip {

/// One way to run grouped.hip, whose header explains the names.
struct GroupedTiling {
    Index filter_octets = 1;
    Index slices = 1;
    Index window_octets = 1;  ///< The channels that the widest slice reads.
    Index block_octets = 1;   ///< The same for a block of slices.

    Index rows = 1;
    Index box_samples = 1;
    std::array<Index, 3> box{1, 1, 1};

    Index splits = 1;  ///< Warps that share a slice, and take the box's columns in turn.
    Index stages = 1;
    Index workers = 1;   ///< Workgroups that share a block, and take the boxes in turn.
    Index resident = 1;  ///< Workgroups on a multiprocessor.
};

/// The sizes that follow from a tiling.
struct GroupedSizes {
    GroupedSizes(const ConvShape& shape, const GroupedTiling& tiling);

    Index threads;
    Index blocks;
    Index boxes;
    Index steps;             ///< Products for each row of the filter.
    Index weight_registers;  ///< Of each thread.
    Index registers;         ///< An estimate.
    Index column_pitch;
    Index column_tiles;  ///< Of 16 columns, in a box.
    /// Where one column is as high as the image, the rows of padding above and below it are not staged.
    Index first_row;
    Index staged_rows;
    Index staged_lines;  ///< The staged rows of all planes and samples.
    Index line_copies;   ///< Instructions with which a warp stages one line.
    Index stage_bytes;
    Index shared_bytes;
};

/// Every tiling that fits the device's registers and shared memory.
std::vector<GroupedTiling> grouped_tilings(const ConvShape& shape, const DeviceInfo& device);

/// The constants were fitted to a Hopper GPU.
double estimated_cycles(const ConvShape& shape, const GroupedTiling& tiling, const DeviceInfo& device);

}  // namespace nnbench::conv_hip
