#pragma once

#include <set>
#include <string>
#include <string_view>

#include "harness/core/device.hpp"

namespace nnbench::hip {

/// What NVIDIA's cards of a compute capability have, apart from clusters, which the driver tells.
std::set<std::string, std::less<>> nvidia_features(int major, int minor);

/// What compilers are told. Only the architecture's own target, sm_90a, has wgmma.
std::string compiler_target(const DeviceInfo& device);

/// A typical card of an architecture such as "sm_90a" or "gfx942", to compile for where there is none. Throws
/// RequestError for a name of neither form.
DeviceInfo typical_device(std::string_view architecture);

}  // namespace nnbench::hip
