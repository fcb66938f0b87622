// AMD's side of platform.hpp.

#include <bit>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/backends/hip/module/platform.hpp"

namespace nnbench::hip {

DeviceInfo describe_device(int ordinal) {
    constexpr std::string_view action = "describe the device";
    hipDeviceProp_t device{};
    hipUUID uuid{};
    int version = 0;
    check(hipGetDeviceProperties(&device, ordinal), action);
    check(hipDeviceGetUuid(&uuid, ordinal), action);
    check(hipRuntimeGetVersion(&version), action);
    // Code for the bare name runs whatever follows it, as in "gfx90a:sramecc+:xnack-".
    const std::string_view target = device.gcnArchName;
    // A dispatch counts threads, not workgroups, in 32 bits.
    const Index max_workgroups = ((Index{1} << 32) - 1) / device.maxThreadsPerBlock;
    return {
        .api = Api::hip,
        .name = device.name,
        .driver = fmt::format("HIP {}.{}", version / 10'000'000, version / 100'000 % 100),
        .uuid = fmt::format("{:02x}", fmt::join(std::bit_cast<std::array<std::uint8_t, 16>>(uuid), "")),
        .pci_address =
            fmt::format("{:04x}:{:02x}:{:02x}", device.pciDomainID, device.pciBusID, device.pciDeviceID),
        .architecture = std::string(target.substr(0, target.find(':'))),
        .vendor = Vendor::amd,
        .compute_units = device.multiProcessorCount,
        .subgroup_size = device.warpSize,
        .max_workgroup_size = device.maxThreadsPerBlock,
        .max_workgroup_shape = {device.maxThreadsDim[0], device.maxThreadsDim[1], device.maxThreadsDim[2]},
        .max_grid = {std::min<Index>(device.maxGridSize[0], max_workgroups),
                     std::min<Index>(device.maxGridSize[1], max_workgroups),
                     std::min<Index>(device.maxGridSize[2], max_workgroups)},
        .shared_memory_bytes = static_cast<Index>(device.sharedMemPerBlock),
        // HIP tells the L2 but not the Infinity Cache behind it, so the last level's size is unknown.
        .cache_bytes = 0,
        .memory_bytes = static_cast<Index>(device.totalGlobalMem),
        .features = {std::string(feature::atomic_add_f32), std::string(feature::shared_atomic_add_f32)},
    };
}

/// All of a workgroup's shared memory may be used without asking.
hipError_t allow_launch(hipFunction_t, const Launch&) {
    return hipSuccess;
}

hipError_t launch_kernel(hipFunction_t function, const Launch& launch, void** arguments, hipStream_t stream) {
    return hipModuleLaunchKernel(function, launch.grid[0], launch.grid[1], launch.grid[2],
                                 launch.workgroup[0], launch.workgroup[1], launch.workgroup[2],
                                 launch.dynamic_shared_bytes, stream, arguments, nullptr);
}

/// HIP has no event for a whole device.
bool can_queue_across_streams() {
    return false;
}

hipError_t fork_to_all_streams(hipStream_t stream, hipEvent_t) {
    return hipStreamSynchronize(stream);
}

hipError_t join_all_streams(hipStream_t, hipEvent_t) {
    return hipDeviceSynchronize();
}

/// Not every release of ROCm answers all of these.
std::optional<FunctionUsage> usage_of(hipFunction_t function, int threads, Index dynamic_shared_bytes) {
    FunctionUsage usage;
    int device = 0;
    const bool is_known =
        hipFuncGetAttribute(&usage.registers, HIP_FUNC_ATTRIBUTE_NUM_REGS, function) == hipSuccess &&
        hipFuncGetAttribute(&usage.local_bytes, HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function) ==
            hipSuccess &&
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&usage.resident_workgroups, function, threads,
                                                           dynamic_shared_bytes) == hipSuccess &&
        hipGetDevice(&device) == hipSuccess &&
        hipDeviceGetAttribute(&usage.most_resident_threads, hipDeviceAttributeMaxThreadsPerMultiProcessor,
                              device) == hipSuccess;
    return is_known ? std::optional(usage) : std::nullopt;
}

/// HIP has no way to keep lines in AMD's caches.
hipError_t reset_persisting_cache() {
    return hipSuccess;
}

ArgumentBytes encode_tensor_map(const TensorMap&, void*) {
    throw RequestError("AMD devices have no tensor maps");
}

}  // namespace nnbench::hip
