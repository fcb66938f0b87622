#pragma once

#include <functional>
#include <memory>

#include <vk_mem_alloc.h>

#include "harness/backends/vulkan/physical_device.hpp"
#include "harness/core/backend.hpp"
#include "harness/core/error.hpp"

namespace nnbench::vulkan {

/// Calls `work`, and turns Vulkan-Hpp's exceptions into DeviceError.
template <typename Work>
auto checked(const Work& work) {
    try {
        return work();
    } catch (const vk::SystemError& error) {
        throw DeviceError(error.what());
    }
}

/// Makes all earlier work finish, and its writes visible, before any later work starts.
void full_barrier(const vk::raii::CommandBuffer& commands);

/// Runs one command buffer at a time.
class Queue {
public:
    using Record = std::function<void(const vk::raii::CommandBuffer&)>;

    Queue(const vk::raii::Device& device, std::uint32_t family, bool is_cpu);

    /// Records, submits and waits. The commands see all that any queue has finished.
    void submit(const Record& record);

private:
    const vk::raii::Device& device_;
    vk::raii::Queue queue_;
    vk::raii::CommandPool pool_;
    vk::raii::CommandBuffer commands_;
    vk::raii::Fence finished_;
    bool is_cpu_;
};

class Context;

/// A buffer and its memory.
class Allocation {
public:
    enum class Place { device, host };

    Allocation(const Context& context, Index bytes, Place place);
    ~Allocation();
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;

    [[nodiscard]] vk::Buffer handle() const { return buffer_; }
    [[nodiscard]] Index bytes() const { return bytes_; }
    [[nodiscard]] std::byte* mapped() const { return static_cast<std::byte*>(details_.pMappedData); }

private:
    VmaAllocator allocator_;
    Index bytes_;
    VkBuffer buffer_ = nullptr;
    VmaAllocation memory_ = nullptr;
    VmaAllocationInfo details_{};
};

/// An open device: its queues, its allocator and the staging memory for transfers.
class Context {
public:
    explicit Context(std::shared_ptr<const PhysicalDevice> physical);

    [[nodiscard]] const PhysicalDevice& physical() const { return *physical_; }
    [[nodiscard]] const vk::raii::Device& device() const { return device_; }
    [[nodiscard]] VmaAllocator allocator() const { return allocator_.get(); }
    [[nodiscard]] const Allocation& staging() const { return staging_; }

    void submit(const Queue::Record& record) { compute_queue_.submit(record); }
    void transfer(vk::Buffer from, vk::Buffer to, const vk::BufferCopy& region);

    /// For each transfer.
    TakeTurn take_turn = [] { return nullptr; };

private:
    std::shared_ptr<const PhysicalDevice> physical_;
    vk::raii::Device device_;
    Queue compute_queue_;
    /// The same queue, if the device has none that only copies.
    Queue transfer_queue_;
    std::unique_ptr<VmaAllocator_T, decltype(&vmaDestroyAllocator)> allocator_;
    Allocation staging_;
};

class DeviceBuffer final : public Buffer {
public:
    DeviceBuffer(Context& context, Index bytes);

    void write(Index offset, std::span<const std::byte> bytes) override;
    void read(Index offset, std::span<std::byte> bytes) override;

    [[nodiscard]] const Allocation& allocation() const { return allocation_; }
    [[nodiscard]] vk::DeviceAddress address() const { return address_; }

private:
    Context& context_;
    Allocation allocation_;
    vk::DeviceAddress address_;
};

}  // namespace nnbench::vulkan
