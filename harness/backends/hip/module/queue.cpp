#include "harness/backends/hip/module/queue.hpp"

#include <algorithm>

#include "harness/core/copy.hpp"

namespace nnbench::hip {
namespace {

constexpr std::size_t stage_bytes = std::size_t{64} << 20;

}  // namespace

Queue::Queue(int ordinal) : ordinal_(ordinal) {
    activate();
    hipStream_t stream = nullptr;
    check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "create a stream");
    stream_.reset(stream);
    stage_ = make_pinned(stage_bytes);
}

void Queue::activate() const {
    check(hipSetDevice(ordinal_), "open the device");
}

void Queue::wait() const {
    check(hipStreamSynchronize(stream()), "finish the device's work");
}

void Queue::upload(std::byte* to, std::span<const std::byte> bytes) {
    activate();
    for (std::size_t offset = 0; offset < bytes.size(); offset += stage_bytes) {
        const std::size_t size = std::min(stage_bytes, bytes.size() - offset);
        copy_on_all_cores(stage_.get(), bytes.data() + offset, static_cast<Index>(size));
        const auto turn = take_turn();
        check(hipMemcpyHtoDAsync(to + offset, stage_.get(), size, stream()), "copy to the device");
        wait();
    }
}

void Queue::download(std::byte* from, std::span<std::byte> bytes) {
    activate();
    for (std::size_t offset = 0; offset < bytes.size(); offset += stage_bytes) {
        const std::size_t size = std::min(stage_bytes, bytes.size() - offset);
        {
            const auto turn = take_turn();
            check(hipMemcpyDtoHAsync(stage_.get(), from + offset, size, stream()), "copy from the device");
            wait();
        }
        copy_on_all_cores(bytes.data() + offset, stage_.get(), static_cast<Index>(size));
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
