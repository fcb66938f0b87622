#pragma once

#include "harness/core/backend.hpp"

namespace nnbench {

/// Every Vulkan device that can run nnbench's shaders. NNBENCH_VALIDATE=1 turns on the validation layer.
Discovery discover_vulkan();

}  // namespace nnbench
