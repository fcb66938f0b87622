#pragma once

#include <functional>
#include <memory>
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

/// For a kernel that takes every format.
inline std::vector<DType> every_dtype() {
    return {all_dtypes.begin(), all_dtypes.end()};
}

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
    /// `plan` is never asked about a case of another dtype.
    std::vector<DType> dtypes{default_dtypes.begin(), default_dtypes.end()};
    /// The tensors that it holds in a dtype of their own. It meets only cases that have them so.
    TensorDTypes tensor_dtypes;
    /// Whether it takes strides. Its plan then places each tensor as the case's view has it.
    bool takes_views = false;
    /// Set by `builtin_registry`. Every other kernel is a user's.
    bool is_builtin = false;
    /// With --versus: its earlier form, which is checked too, and timed in turn with it.
    std::shared_ptr<const Kernel> earlier_form;
};

/// Whether the case's tensors have the dtypes and the view in which the kernel is to meet them.
bool takes_form(const Kernel& kernel, const Case& problem);

/// The kernel's plan, or unsupported if a grid, buffer or workspace is past the device's limits.
Planned plan_within_limits(const Kernel& kernel, const Case& problem, const DeviceInfo& device);

}  // namespace nnbench
