// NVIDIA's side of platform.hpp.

#include <bit>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/backends/hip/architecture.hpp"
#include "harness/backends/hip/module/platform.hpp"

namespace nnbench::hip {
namespace {

CUtensorMapSwizzle swizzle_of(int bytes) {
    switch (bytes) {
        case 0:
            return CU_TENSOR_MAP_SWIZZLE_NONE;
        case 32:
            return CU_TENSOR_MAP_SWIZZLE_32B;
        case 64:
            return CU_TENSOR_MAP_SWIZZLE_64B;
        case 128:
            return CU_TENSOR_MAP_SWIZZLE_128B;
        default:
            throw RequestError(fmt::format("a tensor map cannot swizzle {} bytes", bytes));
    }
}

CUtensorMapDataType element_of(const TensorMap& map) {
    switch (map.dtype) {
        case DType::f16:
            return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
        case DType::bf16:
            return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
        case DType::f32:
            return map.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
        case DType::i32:
            return CU_TENSOR_MAP_DATA_TYPE_INT32;
        case DType::i64:
            return CU_TENSOR_MAP_DATA_TYPE_INT64;
        case DType::boolean:
            return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    }
    std::unreachable();
}

bool lists_agree(const TensorMap& map) {
    const std::size_t rank = map.shape.size();
    const bool corners_agree = map.lower_corner.empty()
                                   ? map.box.size() == rank
                                   : map.box.size() == 2 && map.lower_corner.size() + 2 == rank;
    return corners_agree && map.upper_corner.size() == map.lower_corner.size() &&
           map.stride_bytes.size() + 1 == rank && (map.steps.empty() || map.steps.size() == rank);
}

/// Drivers up to CUDA 13.1 set a bit in the map of a tensor under 128 KiB that can make loads fault.
/// CUTLASS and Triton clear it too.
void repair_small_map(CUtensorMap& encoded, const TensorMap& map) {
    int version = 0;
    check(cuDriverGetVersion(&version), "ask the driver's version");
    Index span_bytes = map.shape[0] * size_of(map.dtype);
    for (std::size_t axis = 1; axis < map.shape.size(); ++axis) {
        span_bytes += (map.shape[axis] - 1) * map.stride_bytes[axis - 1];
    }
    if (version <= 13010 && span_bytes < Index{128} * 1024) encoded.opaque[1] &= ~(cuuint64_t{1} << 21);
}

/// cuCtxRecordEvent and cuCtxWaitEvent, which drivers have from CUDA 12.5 on.
struct ContextEvents {
    using Function = CUresult (*)(CUcontext, CUevent);

    static Function find(const char* name) {
        void* function = nullptr;
        const CUresult status =
            cuGetProcAddress(name, &function, 12050, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
        return status == CUDA_SUCCESS ? reinterpret_cast<Function>(function) : nullptr;
    }

    Function record = find("cuCtxRecordEvent");
    Function wait = find("cuCtxWaitEvent");
};

const ContextEvents& context_events() {
    static const ContextEvents functions;
    return functions;
}

CUcontext current_context() {
    CUcontext context = nullptr;
    check(cuCtxGetCurrent(&context), "find the context");
    return context;
}

}  // namespace

DeviceInfo describe_device(int ordinal) {
    constexpr std::string_view action = "describe the device";
    CUdevice device = 0;
    check(cuDeviceGet(&device, ordinal), action);
    const auto attribute = [&](CUdevice_attribute which) {
        int value = 0;
        check(cuDeviceGetAttribute(&value, which, device), action);
        return value;
    };
    std::array<char, 256> name{};
    CUuuid uuid{};
    std::size_t memory = 0;
    int version = 0;
    check(cuDeviceGetName(name.data(), name.size(), device), action);
    check(cuDeviceGetUuid(&uuid, device), action);
    check(cuDeviceTotalMem(&memory, device), action);
    check(cuDriverGetVersion(&version), action);
    const int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    const int minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);

    DeviceInfo info{
        .api = Api::hip,
        .name = name.data(),
        .driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
        .uuid = fmt::format("{:02x}", fmt::join(std::bit_cast<std::array<std::uint8_t, 16>>(uuid), "")),
        .pci_address = fmt::format("{:04x}:{:02x}:{:02x}", attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                                   attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                                   attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)),
        .architecture = fmt::format("sm_{}{}", major, minor),
        .vendor = Vendor::nvidia,
        .compute_units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .subgroup_size = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        .max_workgroup_size = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .max_workgroup_shape = {attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                                attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                                attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
        .max_grid = {attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                     attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                     attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
        .shared_memory_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .cache_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        .memory_bytes = static_cast<Index>(memory),
        .features = nvidia_features(major, minor),
    };
    if (attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0) info.features.emplace(feature::clusters);
    return info;
}

hipError_t allow_launch(hipFunction_t function, const Launch& launch) {
    constexpr Index portable_cluster_size = 8;
    constexpr auto shared_limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    int allowed = 0;
    CUresult status = cuFuncGetAttribute(&allowed, shared_limit, function);
    if (status == CUDA_SUCCESS && launch.dynamic_shared_bytes > allowed) {
        status = cuFuncSetAttribute(function, shared_limit, static_cast<int>(launch.dynamic_shared_bytes));
    }
    if (status == CUDA_SUCCESS && checked_product(launch.cluster) > portable_cluster_size) {
        status = cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    }
    return status;
}

hipError_t launch_kernel(hipFunction_t function, const Launch& launch, void** arguments, hipStream_t stream) {
    const auto narrow = [](Index value) { return static_cast<unsigned>(value); };
    CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    cluster.value.clusterDim = {narrow(launch.cluster[0]), narrow(launch.cluster[1]),
                                narrow(launch.cluster[2])};
    CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    overlap.value.programmaticStreamSerializationAllowed = 1;
    std::vector<CUlaunchAttribute> attributes;
    if (checked_product(launch.cluster) > 1) attributes.push_back(cluster);
    if (launch.overlaps_previous) attributes.push_back(overlap);
    const CUlaunchConfig config{
        .gridDimX = narrow(launch.grid[0]),
        .gridDimY = narrow(launch.grid[1]),
        .gridDimZ = narrow(launch.grid[2]),
        .blockDimX = narrow(launch.workgroup[0]),
        .blockDimY = narrow(launch.workgroup[1]),
        .blockDimZ = narrow(launch.workgroup[2]),
        .sharedMemBytes = narrow(launch.dynamic_shared_bytes),
        .hStream = stream,
        .attrs = attributes.data(),
        .numAttrs = static_cast<unsigned>(attributes.size()),
    };
    return cuLaunchKernelEx(&config, function, arguments, nullptr);
}

bool can_queue_across_streams() {
    return context_events().record != nullptr && context_events().wait != nullptr;
}

hipError_t fork_to_all_streams(hipStream_t stream, hipEvent_t event) {
    if (!can_queue_across_streams()) return cuStreamSynchronize(stream);
    const CUresult status = cuEventRecord(event, stream);
    return status != CUDA_SUCCESS ? status : context_events().wait(current_context(), event);
}

hipError_t join_all_streams(hipStream_t stream, hipEvent_t event) {
    if (!can_queue_across_streams()) return cuCtxSynchronize();
    const CUresult status = context_events().record(current_context(), event);
    return status != CUDA_SUCCESS ? status : cuStreamWaitEvent(stream, event, 0);
}

std::optional<FunctionUsage> usage_of(hipFunction_t function, int threads, Index dynamic_shared_bytes) {
    constexpr std::string_view action = "describe a kernel";
    FunctionUsage usage;
    CUdevice device = 0;
    check(cuFuncGetAttribute(&usage.registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function), action);
    check(cuFuncGetAttribute(&usage.local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function), action);
    check(cuOccupancyMaxActiveBlocksPerMultiprocessor(&usage.resident_workgroups, function, threads,
                                                      dynamic_shared_bytes),
          action);
    check(cuCtxGetDevice(&device), action);
    check(cuDeviceGetAttribute(&usage.most_resident_threads,
                               CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device),
          action);
    return usage;
}

hipError_t reset_persisting_cache() {
    CUdevice device = 0;
    int most_bytes = 0;
    CUresult status = cuCtxGetDevice(&device);
    if (status == CUDA_SUCCESS)
        status = cuDeviceGetAttribute(&most_bytes, CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE, device);
    return status == CUDA_SUCCESS && most_bytes > 0 ? cuCtxResetPersistingL2Cache() : status;
}

ArgumentBytes encode_tensor_map(const TensorMap& map, void* address) {
    const std::string description = fmt::format(
        "the tensor map of {} (shape {}, strides {}, box {}, steps {}, corners {} and {})", map.buffer.name,
        map.shape, map.stride_bytes, map.box, map.steps, map.lower_corner, map.upper_corner);
    if (!lists_agree(map)) throw RequestError(description + " has lists of the wrong lengths");

    const auto rank = static_cast<cuuint32_t>(map.shape.size());
    const CUtensorMapDataType type = element_of(map);
    const std::vector<cuuint64_t> shape(map.shape.begin(), map.shape.end());
    const std::vector<cuuint32_t> box(map.box.begin(), map.box.end());
    std::vector<cuuint64_t> strides(map.stride_bytes.begin(), map.stride_bytes.end());
    std::vector<cuuint32_t> steps(map.steps.begin(), map.steps.end());
    strides.resize(rank);  // The driver refuses a null list, even for one axis.
    steps.resize(rank, 1);
    constexpr auto interleave = CU_TENSOR_MAP_INTERLEAVE_NONE;
    constexpr auto promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
    constexpr auto zero_fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
    const CUtensorMapSwizzle swizzle = swizzle_of(map.swizzle_bytes);

    alignas(ArgumentBytes) CUtensorMap encoded{};
    check(map.lower_corner.empty()
              ? cuTensorMapEncodeTiled(&encoded, type, rank, address, shape.data(), strides.data(),
                                       box.data(), steps.data(), interleave, swizzle, promotion, zero_fill)
              : cuTensorMapEncodeIm2col(&encoded, type, rank, address, shape.data(), strides.data(),
                                        map.lower_corner.data(), map.upper_corner.data(), box[0], box[1],
                                        steps.data(), interleave, swizzle, promotion, zero_fill),
          "encode " + description);
    repair_small_map(encoded, map);
    return std::bit_cast<ArgumentBytes>(encoded);
}

}  // namespace nnbench::hip
