#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "harness/core/device.hpp"
#include "harness/core/profile.hpp"

namespace nnbench {

using ClockMonitor = std::function<std::optional<ClockRate>()>;

/// Reads a card's clock, whichever API drives it: NVIDIA's from NVML, and AMD's from sysfs under `root`,
/// which does not say whether it is throttled. It gives nothing for any other device.
ClockMonitor clock_monitor_for(const DeviceInfo& device, const std::filesystem::path& root = "/");

}  // namespace nnbench
