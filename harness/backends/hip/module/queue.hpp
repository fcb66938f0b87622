#pragma once

#include <memory>
#include <span>

#include "harness/backends/hip/module/handles.hpp"
#include "harness/core/backend.hpp"

namespace nnbench::hip {

/// A device's one stream, and the pinned memory that transfers go through.
class Queue {
public:
    explicit Queue(int ordinal);

    /// Makes the device the calling thread's current one.
    void activate() const;
    [[nodiscard]] hipStream_t stream() const { return stream_.get(); }
    void wait() const;

    void upload(std::byte* to, std::span<const std::byte> bytes);
    void download(std::byte* from, std::span<std::byte> bytes);

    /// For each piece of a transfer.
    TakeTurn take_turn = [] { return nullptr; };

private:
    int ordinal_;
    Stream stream_;
    PinnedMemory stage_;
};

class HipBuffer final : public Buffer {
public:
    HipBuffer(std::shared_ptr<Queue> queue, Index bytes);

    void write(Index offset, std::span<const std::byte> bytes) override;
    void read(Index offset, std::span<std::byte> bytes) override;

    /// Throws std::out_of_range unless the buffer holds `bytes` from there on.
    [[nodiscard]] std::byte* address(Index offset, Index bytes) const;

private:
    std::shared_ptr<Queue> queue_;
    DeviceMemory memory_;
    Index bytes_;
};

}  // namespace nnbench::hip
