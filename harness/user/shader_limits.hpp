#pragma once

#include <array>
#include <optional>
#include <string>

#include "harness/core/device.hpp"
#include "harness/user/shader.hpp"

namespace nnbench {

/// Nothing if it cannot be worked out from the specialization constants.
std::optional<std::array<Index, 3>> workgroup_shape(const Shader& shader,
                                                    const SpecializationConstants& constants);

/// What is wrong with the shape on this device, if anything.
std::optional<std::string> exceeded_workgroup_limit(const std::array<Index, 3>& shape,
                                                    const DeviceInfo& device);

/// What the shader needs and the device lacks, if anything: threads, shared memory, push constants,
/// a capability, a shape of cooperative matrix, or whole subgroups for one.
std::optional<std::string> exceeded_shader_limit(const Shader& shader,
                                                 const SpecializationConstants& constants,
                                                 const DeviceInfo& device);

}  // namespace nnbench
