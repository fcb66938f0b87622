#pragma once

#include <memory>

#include "harness/core/backend.hpp"

namespace nnbench::vulkan {

struct PhysicalDevice;

std::unique_ptr<Backend> open_backend(std::shared_ptr<const PhysicalDevice> physical);

}  // namespace nnbench::vulkan
