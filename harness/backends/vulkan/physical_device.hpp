#pragma once

// Vulkan-Hpp is slow to compile: include this only inside harness/backends/vulkan.
#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SETTERS
#define VULKAN_HPP_NO_SMART_HANDLE
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#define VULKAN_HPP_NO_TO_STRING
#define VULKAN_HPP_ENABLE_DYNAMIC_LOADER_TOOL 0

#include <memory>
#include <set>
#include <string>
#include <vector>

#include <vulkan/vulkan_raii.hpp>

#include "harness/core/device.hpp"

namespace nnbench::vulkan {

struct Instance {
    std::set<std::string> loader_errors;  ///< First, since the loader may add to it until the handle is gone.
    vk::raii::Context loader{vkGetInstanceProcAddr};
    vk::raii::Instance handle = nullptr;
    vk::raii::DebugUtilsMessengerEXT messenger = nullptr;
};

using Features = vk::StructureChain<
    vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan11Features, vk::PhysicalDeviceVulkan12Features,
    vk::PhysicalDeviceVulkan13Features, vk::PhysicalDeviceCooperativeMatrixFeaturesKHR,
    vk::PhysicalDeviceCooperativeMatrix2FeaturesNV, vk::PhysicalDeviceCooperativeVectorFeaturesNV,
    vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT, vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT,
    vk::PhysicalDeviceShaderAtomicFloat16VectorFeaturesNV, vk::PhysicalDeviceShaderBfloat16FeaturesKHR,
    vk::PhysicalDeviceShaderReplicatedCompositesFeaturesEXT,
    vk::PhysicalDeviceShaderSubgroupRotateFeaturesKHR,
    vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR,
    vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR>;

/// A usable device, with all that is needed to open it.
struct PhysicalDevice {
    std::shared_ptr<Instance> instance;
    vk::raii::PhysicalDevice handle;
    DeviceInfo info;
    std::vector<const char*> extensions;
    Features features;
    std::uint32_t compute_family = 0;
    /// One that only copies, if there is one: its work need not wait for another process's kernel.
    std::uint32_t transfer_family = 0;
    std::uint32_t timestamp_bits = 0;
    double nanoseconds_per_tick = 0;
    bool can_require_subgroup_size = false;
    int most_resident_subgroups = 0;  ///< On an NVIDIA multiprocessor or an AMD SIMD; otherwise 0.
};

}  // namespace nnbench::vulkan
