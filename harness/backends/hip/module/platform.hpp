#pragma once

// What HIP has no portable call for. Each platform has a source file that defines these.

#include <array>
#include <cstddef>
#include <cstring>
#include <optional>

#include "harness/backends/hip/module/handles.hpp"
#include "harness/core/device.hpp"
#include "harness/core/plan.hpp"

namespace nnbench::hip {

/// Room for any kernel argument; a tensor map is the largest.
struct alignas(128) ArgumentBytes {
    std::array<std::byte, 128> bytes{};
};

template <typename Scalar>
ArgumentBytes bytes_of(const Scalar& value) {
    ArgumentBytes encoded;
    std::memcpy(encoded.bytes.data(), static_cast<const void*>(&value), sizeof(Scalar));
    return encoded;
}

/// Creates no context.
DeviceInfo describe_device(int ordinal);

/// Opts in to the launch's dynamic shared memory and cluster size, where they are past the default limits.
hipError_t allow_launch(hipFunction_t function, const Launch& launch);

hipError_t launch_kernel(hipFunction_t function, const Launch& launch, void** arguments, hipStream_t stream);

/// Whether the next two only queue their work. Otherwise they wait on the host until the device is idle.
bool can_queue_across_streams();
/// Later work on any stream of the device waits for what `stream` now holds.
hipError_t fork_to_all_streams(hipStream_t stream, hipEvent_t event);
/// Later work on `stream` waits for what all the streams of the device now hold.
hipError_t join_all_streams(hipStream_t stream, hipEvent_t event);

struct FunctionUsage {
    int registers = 0;
    int local_bytes = 0;
    int resident_workgroups = 0;  ///< On one multiprocessor, as the next is.
    int most_resident_threads = 0;
};

std::optional<FunctionUsage> usage_of(hipFunction_t function, int threads, Index dynamic_shared_bytes);

/// Lets the cache evict the lines that a kernel asked it to keep. The device must be idle.
hipError_t reset_persisting_cache();

/// Throws without feature::tensor_maps.
ArgumentBytes encode_tensor_map(const TensorMap& map, void* address);

}  // namespace nnbench::hip
