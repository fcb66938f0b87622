#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/core/case.hpp"
#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"

namespace nnbench {

/// A kernel's rules for shapes, in a form that leads a search to the shapes that it takes.
struct ShapeRules {
    /// How many of them the case breaks. It is called thousands of times, so it compiles nothing.
    std::function<int(const Case&, const DeviceInfo&)> count_broken;
    /// The sizes that they name.
    std::vector<double> numbers;
};

/// One way to compute some operations through one API.
struct Kernel {
    std::string name;  ///< vulkan.*, hip.*, user.*, or a peer's name.
    std::vector<std::string> operations;
    Api api = Api::vulkan;
    /// Quick and free of side effects: it is called for every case that is listed.
    std::function<Planned(const Case&, const DeviceInfo&)> plan;
    /// A vendor's kernel. It is checked and ranked like any other, but never affects the exit status.
    bool is_peer = false;
    /// Optional. Without them, a search learns only whether `plan` takes a shape.
    ShapeRules rules;
};

/// The kernel's plan, or unsupported if a grid, buffer or workspace is past the device's limits.
Planned plan_within_limits(const Kernel& kernel, const Case& problem, const DeviceInfo& device);

}  // namespace nnbench
