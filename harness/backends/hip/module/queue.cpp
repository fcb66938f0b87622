#include "harness/backends/hip/module/queue.hpp"

#include <algorithm>

#include "harness/core/copy.hpp"

namespace nnbench::hip {
namespace {

constexpr std::size_t stage_bytes = std::size_t{32} << 20;

}  // namespace

Queue::Queue(int ordinal) : ordinal_(ordinal) {
    activate();
    hipStream_t stream = nullptr;
    check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "create a stream");
    stream_.reset(stream);
    for (Stage& stage : stages_) stage = {make_pinned(stage_bytes), make_event()};
}

void Queue::activate() const {
    check(hipSetDevice(ordinal_), "open the device");
}

void Queue::wait() const {
    check(hipStreamSynchronize(stream()), "finish the device's work");
}

void Queue::upload(std::byte* to, std::span<const std::byte> bytes) {
    constexpr std::string_view action = "copy to the device";
    activate();
    for (std::size_t offset = 0; offset < bytes.size(); offset += stage_bytes) {
        const Stage& stage = stages_[offset / stage_bytes % 2];
        const std::size_t size = std::min(stage_bytes, bytes.size() - offset);
        if (offset >= 2 * stage_bytes) check(hipEventSynchronize(stage.crossed.get()), action);
        copy_on_all_cores(stage.memory.get(), bytes.data() + offset, static_cast<Index>(size));
        check(hipMemcpyHtoDAsync(to + offset, stage.memory.get(), size, stream()), action);
        check(hipEventRecord(stage.crossed.get(), stream()), action);
    }
    wait();
}

void Queue::download(std::byte* from, std::span<std::byte> bytes) {
    constexpr std::string_view action = "copy from the device";
    const auto stage_at = [&](std::size_t offset) -> Stage& { return stages_[offset / stage_bytes % 2]; };
    const auto size_at = [&](std::size_t offset) { return std::min(stage_bytes, bytes.size() - offset); };
    const auto request = [&](std::size_t offset) {
        if (offset >= bytes.size()) return;
        check(hipMemcpyDtoHAsync(stage_at(offset).memory.get(), from + offset, size_at(offset), stream()),
              action);
        check(hipEventRecord(stage_at(offset).crossed.get(), stream()), action);
    };
    activate();
    request(0);
    for (std::size_t offset = 0; offset < bytes.size(); offset += stage_bytes) {
        request(offset + stage_bytes);
        check(hipEventSynchronize(stage_at(offset).crossed.get()), action);
        copy_on_all_cores(bytes.data() + offset, stage_at(offset).memory.get(),
                          static_cast<Index>(size_at(offset)));
    }
}

HipBuffer::HipBuffer(std::shared_ptr<Queue> queue, Index bytes) : queue_(std::move(queue)), bytes_(bytes) {
    queue_->activate();
    void* memory = nullptr;
    check(hipMalloc(&memory, std::max<Index>(bytes, 1)), "allocate " + std::to_string(bytes) + " bytes");
    memory_.reset(static_cast<std::byte*>(memory));
}

void HipBuffer::write(Index offset, std::span<const std::byte> bytes) {
    queue_->upload(address(offset, std::ssize(bytes)), bytes);
}

void HipBuffer::read(Index offset, std::span<std::byte> bytes) {
    queue_->download(address(offset, std::ssize(bytes)), bytes);
}

std::byte* HipBuffer::address(Index offset, Index bytes) const {
    if (offset < 0 || bytes < 0 || offset + bytes > bytes_)
        throw std::out_of_range("a range is outside its buffer");
    return memory_.get() + offset;
}

}  // namespace nnbench::hip
