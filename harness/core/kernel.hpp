#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/core/case.hpp"
#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"

namespace nnbench {

/// One way to compute some operations through one API.
struct Kernel {
    std::string name;  ///< vulkan.*, hip.*, user.*, or a peer's name.
    std::vector<std::string> operations;
    Api api = Api::vulkan;
    /// Quick and free of side effects: it is called for every case that is listed.
    std::function<Planned(const Case&, const DeviceInfo&)> plan;
    /// A vendor's kernel. It is checked and ranked like any other, but never affects the exit status.
    bool is_peer = false;
};

/// The kernel's plan, or unsupported if a grid, buffer or workspace is past the device's limits.
Planned plan_within_limits(const Kernel& kernel, const Case& problem, const DeviceInfo& device);

}  // namespace nnbench
