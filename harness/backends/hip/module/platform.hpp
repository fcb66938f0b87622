#pragma once

// What HIP has no portable call for. Each platform has a source file that defines these.

#include <array>
#include <cstddef>

#include "harness/backends/hip/module/handles.hpp"
#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"

namespace nnbench::hip {

/// Room for any kernel argument; a tensor map is the largest.
struct alignas(128) ArgumentBytes {
    std::array<std::byte, 128> bytes{};
};

/// Creates no context.
DeviceInfo describe_device(int ordinal);

/// Opts in to the launch's dynamic shared memory and cluster size, where they are past the default limits.
hipError_t allow_launch(hipFunction_t function, const Launch& launch);

hipError_t launch_kernel(hipFunction_t function, const Launch& launch, void** arguments, hipStream_t stream);

/// Lets the cache evict the lines that a kernel asked it to keep. The device must be idle.
hipError_t reset_persisting_cache();

/// Throws without feature::tensor_maps.
ArgumentBytes encode_tensor_map(const TensorMap& map, void* address);

}  // namespace nnbench::hip
