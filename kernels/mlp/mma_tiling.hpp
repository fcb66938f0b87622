#pragma once

#include <vector>

#include "harness/core/device.hpp"
#include "references/mlp/network.hpp"

namespace nnbench::mlp {

inline Index tiles_of(Index units) {
    return ceil_div(units, 16);
}

/// How many workgroups fit a multiprocessor, with so many registers for each thread.
Index resident_workgroups(const DeviceInfo& device, Index warps, Index registers, Index shared_bytes);

/// How the 16-bit tensor-core kernels share out a batch.
struct MmaTiling {
    Index warps = 0;
    Index tiles = 0;  ///< Of 16 samples, for each warp.
    bool uses_wgmma = false;
    Index shared_bytes = 0;
    Index resident = 0;  ///< Workgroups on each multiprocessor.
};

/// Those that fit the device's registers and shared memory, with the quickest first.
std::vector<MmaTiling> mma_tilings(const Network& network, const DeviceInfo& device);

}  // namespace nnbench::mlp
