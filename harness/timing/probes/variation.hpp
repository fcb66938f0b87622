#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"
#include "harness/core/tensor.hpp"

// Makes new data out of a tensor, bit for bit the same on the device and on the host. Each element keeps its
// exponent and the three bits after it, gets random bits below those, and takes the sign of a nearby element.
// Zeros, the range and the share of each sign stay, and with them a GPU's power draw and clocks.
namespace nnbench {

enum class VariationKind {
    borrowed_signs,
    /// For a user's data, which may have no room to grow. The random bits are subtracted, so no value does.
    kept_signs,
    /// For values that have no room at all. Each whole vector is a copy of any one of the original's.
    resampled,
};

/// What `wanted` becomes for an input that must stay in its range. Nothing if it cannot be varied at all.
std::optional<VariationKind> variation_kind_for(const HostTensor& input, VariationKind wanted);

struct Variation {
    std::uint32_t key = 0;
    VariationKind kind = VariationKind::borrowed_signs;
};

/// On the device, the source of each run's key. The shaders have the same layout.
struct KeySequence {
    std::uint32_t key = 0;
    std::uint32_t counter = 0;
    /// So many more keys come from the counter. All after them are `last_key`.
    std::uint32_t counted_keys = 0;
    std::uint32_t last_key = 0;

    void advance();
};

/// The device reads tensors in units of this size. The original must be padded to one with zeros.
inline constexpr Index variation_vector_bytes = 16;

void vary(std::span<const std::byte> original, std::span<std::byte> varied, DType dtype, Variation variation);

/// KeySequence::advance.
Launch next_key_launch(const BufferRef& keys, const DeviceInfo& device);
/// `vary` with the current key. Resampling does not write what follows the last whole vector.
Launch vary_launch(const BufferRef& original, const BufferRef& varied, const TensorSpec& tensor,
                   const BufferRef& keys, VariationKind kind, const DeviceInfo& device);
/// Reads the bytes, and up to 15 after them, into the cache. They start at a multiple of 16.
Launch prefetch_launch(const BufferRef& memory, Index bytes, const BufferRef& keys, const DeviceInfo& device);

}  // namespace nnbench
