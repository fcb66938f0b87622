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
    GuardedBuffer(Backend& backend, TensorSpec spec);

    [[nodiscard]] const TensorSpec& spec() const { return spec_; }
    [[nodiscard]] BufferView view() const { return {buffer_.get(), guard_bytes, spec_.bytes()}; }

    void paint_guards();
    void write(const HostTensor& tensor);
    [[nodiscard]] Snapshot read() const;

    /// A write into either band, if there was one.
    [[nodiscard]] std::optional<Failure> check_guards(const Snapshot& snapshot) const;
    /// The same, without reading what lies between the bands.
    [[nodiscard]] std::optional<Failure> check_guards() const;

private:
    [[nodiscard]] std::optional<Failure> check_bands(std::span<const std::byte> before,
                                                     std::span<const std::byte> after) const;

    TensorSpec spec_;
    std::unique_ptr<Buffer> buffer_;
    std::vector<std::uint32_t> band_;
};

}  // namespace nnbench
