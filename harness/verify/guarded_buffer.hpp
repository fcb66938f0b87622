#pragma once

#include <memory>
#include <optional>

#include "harness/core/backend.hpp"
#include "harness/core/result.hpp"
#include "harness/verify/snapshot.hpp"

namespace nnbench {

/// A tensor's memory on the device, with a guard band on either side.
class GuardedBuffer {
public:
    GuardedBuffer(Backend& backend, const TensorSpec& spec);
    /// In `room(spec)` bytes of a buffer that others share.
    GuardedBuffer(std::shared_ptr<Buffer> buffer, Index start, TensorSpec spec);

    /// The bytes of a tensor and its bands, rounded up so that another may follow.
    static Index room(const TensorSpec& spec) { return round_up(spec.bytes() + 2 * guard_bytes, 256); }

    [[nodiscard]] const TensorSpec& spec() const { return spec_; }
    [[nodiscard]] BufferView view() const { return {buffer_.get(), start_ + guard_bytes, spec_.bytes()}; }

    void paint_guards();
    void write(const HostTensor& tensor);
    /// From the device, or from `image` if that holds the whole of the shared buffer.
    [[nodiscard]] Snapshot read(std::span<const std::byte> image = {}) const;

    /// A write into either band, if there was one.
    [[nodiscard]] std::optional<Failure> check_guards(const Snapshot& snapshot) const;
    /// The same, without reading what lies between the bands.
    [[nodiscard]] std::optional<Failure> check_guards() const;

private:
    [[nodiscard]] std::optional<Failure> check_bands(std::span<const std::byte> before,
                                                     std::span<const std::byte> after) const;

    TensorSpec spec_;
    std::shared_ptr<Buffer> buffer_;
    Index start_;
    std::vector<std::uint32_t> band_;
};

}  // namespace nnbench
