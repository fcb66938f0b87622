#pragma once

#include <map>
#include <string>

#include "harness/core/profile.hpp"

namespace nnbench::vulkan {

/// A pipeline's statistics from VK_KHR_pipeline_executable_properties. Each driver has names of its own.
using PipelineStatistics = std::map<std::string, Index, std::less<>>;

/// `most_subgroups` is what an NVIDIA multiprocessor or an AMD SIMD holds, or 0 if that is not known.
LaunchResources resources_from(const PipelineStatistics& statistics, int subgroup_size, int most_subgroups);

}  // namespace nnbench::vulkan
