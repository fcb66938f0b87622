#pragma once

#include <array>
#include <cstdint>

#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"

namespace nnbench {

/// A keyed hash of device memory. Each word sums the hashes of every 256th vector of 16 bytes. A change
/// within one aligned word of the memory always shows, and any other is missed once in 2^32 times at most.
using Digest = std::array<std::uint32_t, 256>;

/// Adds the digest of `bytes`, a multiple of 16, to the one at `digest`. Not for Api::host.
Launch digest_launch(const BufferRef& memory, Index bytes, const BufferRef& digest, std::uint32_t key,
                     const DeviceInfo& device);

}  // namespace nnbench
