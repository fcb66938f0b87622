#pragma once

#include <optional>

#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"

// Kernels that measure a device's limits, or empty its cache. They compute nothing that is checked.
namespace nnbench {

/// What the probes' memory is filled with. It is finite in both dtypes, and not zero.
inline constexpr std::uint32_t probe_word = 0x3a7b3c59;

struct Probe {
    Launch launch;
    Index workspace_bytes = 0;
    double work = 0;  ///< Bytes read and written, or FLOPs.
};

Probe copy_probe(const DeviceInfo& device);
Probe fma_probe(const DeviceInfo& device);
/// Empty where the device has no f16 matrix units that the API reaches.
std::optional<Probe> matrix_probe(const DeviceInfo& device);

/// Reading this much pushes everything else out of the cache, and leaves no dirty line behind.
Index flush_bytes(const DeviceInfo& device);
Launch flush_launch(const BufferRef& buffer, const DeviceInfo& device);

}  // namespace nnbench
