#pragma once

#include <memory>
#include <optional>

#include "harness/core/backend.hpp"
#include "harness/core/result.hpp"
#include "harness/verify/snapshot.hpp"

namespace nnbench {

/// A tensor's memory on the device. A guard band lies on either side, and its pattern also fills the gaps
/// between the elements of a placed tensor.
class GuardedBuffer {
public:
    struct Contents {
        Snapshot elements;
        /// Into a band or a gap.
        std::optional<Failure> stray_write;
    };

    /// In `room(spec, placement)` bytes of a buffer that others may share.
    GuardedBuffer(std::shared_ptr<Buffer> buffer, Index start, TensorSpec spec,
                  std::optional<Placement> placement = {});

    /// The bytes of a tensor and its bands, rounded up so that another may follow.
    static Index room(const TensorSpec& spec, const std::optional<Placement>& placement = {});

    [[nodiscard]] const TensorSpec& spec() const { return spec_; }
    /// Empty if it is dense.
    [[nodiscard]] const std::optional<Placement>& placement() const { return placement_; }
    /// From the first element to the last.
    [[nodiscard]] BufferView view() const { return {buffer_.get(), start_ + front_bytes_, extent_bytes_}; }
    [[nodiscard]] BufferView whole_room() const { return {buffer_.get(), start_, room(spec_, placement_)}; }

    /// Leaves the elements undefined.
    void paint_guards();
    void write(const HostTensor& tensor);
    /// From the device, or from `image` if that holds the whole of the shared buffer.
    [[nodiscard]] Contents read(std::span<const std::byte> image = {}) const;
    /// A write into either band, if there was one. It does not read what lies between them.
    [[nodiscard]] std::optional<Failure> check_guards() const;

private:
    [[nodiscard]] std::uint32_t guard_word() const;
    [[nodiscard]] HostArray<std::byte> painted(Index bytes) const;
    [[nodiscard]] std::optional<Failure> check_bands(std::span<const std::byte> before,
                                                     std::span<const std::byte> after) const;
    /// Overwrites the elements.
    [[nodiscard]] std::optional<Failure> check_gaps(std::span<std::byte> extent,
                                                    const Placement& placement) const;

    TensorSpec spec_;
    std::optional<Placement> placement_;
    std::shared_ptr<Buffer> buffer_;
    Index start_;
    /// The band before the first element, which the placement's offset widens.
    Index front_bytes_;
    Index extent_bytes_;
    HostArray<std::byte> band_;
};

}  // namespace nnbench
