#include "harness/backends/vulkan/context.hpp"

#include <chrono>

#include <fmt/format.h>

#include "harness/core/copy.hpp"

namespace nnbench::vulkan {
namespace {

constexpr Index staging_bytes = Index{64} << 20;
constexpr vk::DeviceSize buffer_alignment = 256;
/// Most submissions are so short that waking a thread would add much to them.
constexpr std::chrono::milliseconds longest_poll{2};

/// Each one once.
std::vector<std::uint32_t> queue_families(const PhysicalDevice& physical) {
    if (physical.transfer_family == physical.compute_family) return {physical.compute_family};
    return {physical.compute_family, physical.transfer_family};
}

vk::raii::Device create_device(const PhysicalDevice& physical) {
    const float priority = 1;
    std::vector<vk::DeviceQueueCreateInfo> queues;
    for (const std::uint32_t family : queue_families(physical))
        queues.push_back({.queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &priority});
    return physical.handle.createDevice(
        {.pNext = &physical.features.get<vk::PhysicalDeviceFeatures2>(),
         .queueCreateInfoCount = static_cast<std::uint32_t>(queues.size()),
         .pQueueCreateInfos = queues.data(),
         .enabledExtensionCount = static_cast<std::uint32_t>(physical.extensions.size()),
         .ppEnabledExtensionNames = physical.extensions.data()});
}

VmaAllocator create_allocator(const PhysicalDevice& physical, vk::Device device) {
    const VmaVulkanFunctions functions{.vkGetInstanceProcAddr = vkGetInstanceProcAddr,
                                       .vkGetDeviceProcAddr = vkGetDeviceProcAddr};
    const VmaAllocatorCreateInfo request{.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
                                         .physicalDevice = *physical.handle,
                                         .device = device,
                                         .pVulkanFunctions = &functions,
                                         .instance = *physical.instance->handle,
                                         .vulkanApiVersion = VK_API_VERSION_1_3};
    VmaAllocator allocator = nullptr;
    if (vmaCreateAllocator(&request, &allocator) != VK_SUCCESS)
        throw DeviceError("cannot create Vulkan's memory allocator");
    return allocator;
}

}  // namespace

void full_barrier(const vk::raii::CommandBuffer& commands) {
    using Stage = vk::PipelineStageFlagBits2;
    using Access = vk::AccessFlagBits2;
    const vk::MemoryBarrier2 barrier{.srcStageMask = Stage::eAllCommands,
                                     .srcAccessMask = Access::eMemoryWrite,
                                     .dstStageMask = Stage::eAllCommands,
                                     .dstAccessMask = Access::eMemoryRead | Access::eMemoryWrite};
    commands.pipelineBarrier2({.memoryBarrierCount = 1, .pMemoryBarriers = &barrier});
}

Queue::Queue(const vk::raii::Device& device, std::uint32_t family, bool is_cpu)
    : device_(device),
      queue_(device.getQueue(family, 0)),
      pool_(device.createCommandPool({.queueFamilyIndex = family})),
      commands_(
          std::move(device.allocateCommandBuffers({.commandPool = *pool_, .commandBufferCount = 1}).front())),
      finished_(device.createFence({})),
      is_cpu_(is_cpu) {}

void Queue::submit(const Record& record) {
    checked([&] {
        pool_.reset();
        commands_.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
        full_barrier(commands_);
        record(commands_);
        const vk::MemoryBarrier to_host{.srcAccessMask = vk::AccessFlagBits::eMemoryWrite,
                                        .dstAccessMask = vk::AccessFlagBits::eHostRead};
        commands_.pipelineBarrier(vk::PipelineStageFlagBits::eAllCommands, vk::PipelineStageFlagBits::eHost,
                                  {}, to_host, {}, {});
        commands_.end();
        device_.resetFences(*finished_);
        queue_.submit(vk::SubmitInfo{.commandBufferCount = 1, .pCommandBuffers = &*commands_}, *finished_);
        // A CPU needs this core for the work itself.
        const auto deadline = std::chrono::steady_clock::now() + longest_poll;
        while (!is_cpu_ && std::chrono::steady_clock::now() < deadline) {
            if (finished_.getStatus() == vk::Result::eSuccess) return;
        }
        queue_.waitIdle();
    });
}

Allocation::Allocation(const Context& context, Index bytes, Place place)
    : allocator_(context.allocator()), bytes_(bytes) {
    const std::vector<std::uint32_t> families = queue_families(context.physical());
    VkBufferCreateInfo buffer{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = static_cast<VkDeviceSize>(bytes),
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
        .sharingMode = families.size() > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = static_cast<std::uint32_t>(families.size()),
        .pQueueFamilyIndices = families.data()};
    VmaAllocationCreateInfo memory{.usage = VMA_MEMORY_USAGE_AUTO};
    if (place == Place::device) {
        buffer.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                        VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
        // Required, not preferred: a tensor that spilled to the host's memory would be timed over the bus.
        memory.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    } else {
        memory.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT |
                       VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
        memory.requiredFlags = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    }
    const VkResult status = vmaCreateBufferWithAlignment(allocator_, &buffer, &memory, buffer_alignment,
                                                         &buffer_, &memory_, &details_);
    if (status != VK_SUCCESS) {
        throw DeviceError(
            fmt::format("cannot allocate {} bytes (VkResult {})", bytes, static_cast<int>(status)));
    }
}

Allocation::~Allocation() {
    vmaDestroyBuffer(allocator_, buffer_, memory_);
}

Context::Context(std::shared_ptr<const PhysicalDevice> physical)
    : physical_(std::move(physical)),
      device_(create_device(*physical_)),
      compute_queue_(device_, physical_->compute_family, physical_->info.is_cpu),
      transfer_queue_(device_, physical_->transfer_family, physical_->info.is_cpu),
      allocator_(create_allocator(*physical_, *device_), vmaDestroyAllocator),
      staging_(*this, staging_bytes, Allocation::Place::host) {}

void Context::transfer(vk::Buffer from, vk::Buffer to, const vk::BufferCopy& region) {
    const auto turn = take_turn();
    transfer_queue_.submit([&](const auto& commands) { commands.copyBuffer(from, to, region); });
}

DeviceBuffer::DeviceBuffer(Context& context, Index bytes)
    : context_(context),
      allocation_(context, bytes, Allocation::Place::device),
      address_(context.device().getBufferAddress({.buffer = allocation_.handle()})) {}

void DeviceBuffer::write(Index offset, std::span<const std::byte> bytes) {
    const Allocation& staging = context_.staging();
    for (Index done = 0; done < std::ssize(bytes); done += staging_bytes) {
        const Index size = std::min(staging_bytes, std::ssize(bytes) - done);
        copy_on_all_cores(staging.mapped(), bytes.data() + done, size);
        const vk::BufferCopy region{.dstOffset = static_cast<vk::DeviceSize>(offset + done),
                                    .size = static_cast<vk::DeviceSize>(size)};
        context_.transfer(staging.handle(), allocation_.handle(), region);
    }
}

void DeviceBuffer::read(Index offset, std::span<std::byte> bytes) {
    const Allocation& staging = context_.staging();
    for (Index done = 0; done < std::ssize(bytes); done += staging_bytes) {
        const Index size = std::min(staging_bytes, std::ssize(bytes) - done);
        const vk::BufferCopy region{.srcOffset = static_cast<vk::DeviceSize>(offset + done),
                                    .size = static_cast<vk::DeviceSize>(size)};
        context_.transfer(allocation_.handle(), staging.handle(), region);
        copy_on_all_cores(bytes.data() + done, staging.mapped(), size);
    }
}

}  // namespace nnbench::vulkan
