#pragma once

#include "harness/core/device.hpp"

namespace nnbench {

/// Whether hopper.hiph and the matrix pipeline run on it.
inline bool is_hopper(const DeviceInfo& device) {
    return device.has(feature::wgmma) && device.has(feature::tensor_maps);
}

inline constexpr const char* not_hopper = "needs wgmma and tensor maps (sm_90a)";

}  // namespace nnbench
