#pragma once

#include <array>
#include <filesystem>
#include <span>

#include "harness/user/shader.hpp"
#include "harness/user/slang.hpp"

namespace nnbench {

// Each makes all of a Launch but its grid, or throws RequestError with the manifest's line.

/// Matches the manifest's buffers, scalars and constants to what the shader declares, and the shader to the
/// device.
Launch vulkan_launch(const LaunchSettings& settings, const Shader& shader, const std::string& source_name,
                     const Scope& scope, const DeviceInfo& device);

/// The backend compiles the program, and checks the arguments against the kernel's parameters.
Launch hip_launch(const LaunchSettings& settings, Program source, const Variant& variant, const Scope& scope,
                  const DeviceInfo& device);

/// A HIP source, with the headers that it includes by paths relative to itself.
Program read_hip_source(const std::filesystem::path& path);

/// Up to three sizes; an axis that is left out is 1.
inline std::array<Index, 3> evaluate_axes(std::span<const Setting> axes, const Scope& scope) {
    std::array<Index, 3> sizes{1, 1, 1};
    for (std::size_t axis = 0; axis < axes.size(); ++axis) sizes.at(axis) = scope.whole(axes[axis], 1);
    return sizes;
}

}  // namespace nnbench
