#pragma once

// The HIP names that the backend uses, on the CUDA driver API and NVRTC. ROCm's own headers for NVIDIA
// need the CUDA runtime, and do not keep up with its versions.

#include <cstddef>

#include <cuda.h>
#include <nvrtc.h>

using hipError_t = CUresult;
using hipStream_t = CUstream;
using hipEvent_t = CUevent;
using hipModule_t = CUmodule;
using hipFunction_t = CUfunction;

inline constexpr auto hipSuccess = CUDA_SUCCESS;
inline constexpr auto hipErrorNoDevice = CUDA_ERROR_NO_DEVICE;
inline constexpr unsigned hipStreamNonBlocking = CU_STREAM_NON_BLOCKING;
inline constexpr unsigned hipEventDefault = CU_EVENT_DEFAULT;
inline constexpr unsigned hipEventDisableTiming = CU_EVENT_DISABLE_TIMING;
inline constexpr unsigned hipEventDisableSystemFence = 0;  // CUDA has no such flag.
inline constexpr unsigned hipHostMallocMapped = CU_MEMHOSTALLOC_DEVICEMAP;
inline constexpr unsigned hipHostMallocCoherent = 0;  // Always so.
inline constexpr auto HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
inline constexpr auto HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;

inline constexpr auto& hipStreamCreateWithFlags = cuStreamCreate;
inline constexpr auto& hipStreamSynchronize = cuStreamSynchronize;
inline constexpr auto& hipStreamDestroy = cuStreamDestroy;
inline constexpr auto& hipEventCreateWithFlags = cuEventCreate;
inline constexpr auto& hipEventRecord = cuEventRecord;
inline constexpr auto& hipEventSynchronize = cuEventSynchronize;
inline constexpr auto& hipEventElapsedTime = cuEventElapsedTime;
inline constexpr auto& hipEventDestroy = cuEventDestroy;
inline constexpr auto& hipModuleLoadData = cuModuleLoadData;
inline constexpr auto& hipModuleGetFunction = cuModuleGetFunction;
inline constexpr auto& hipModuleUnload = cuModuleUnload;
inline constexpr auto& hipFuncGetAttribute = cuFuncGetAttribute;
inline constexpr auto& hipHostMalloc = cuMemHostAlloc;
inline constexpr auto& hipHostFree = cuMemFreeHost;

inline const char* hipGetErrorName(hipError_t error) {
    const char* name = nullptr;
    return cuGetErrorName(error, &name) == CUDA_SUCCESS ? name : "an unknown error";
}

inline hipError_t hipGetDeviceCount(int* count) {
    const CUresult status = cuInit(0);
    return status != CUDA_SUCCESS ? status : cuDeviceGetCount(count);
}

/// The primary context is the one that cuDNN uses. As in HIP, it lasts until the process ends.
inline hipError_t hipSetDevice(int ordinal) {
    CUdevice device = 0;
    CUcontext context = nullptr;
    CUresult status = cuDeviceGet(&device, ordinal);
    if (status == CUDA_SUCCESS) status = cuDevicePrimaryCtxRetain(&context, device);
    return status != CUDA_SUCCESS ? status : cuCtxSetCurrent(context);
}

// NOLINTBEGIN(performance-no-int-to-ptr): CUDA's device addresses are integers, and HIP's are pointers.
inline hipError_t hipMalloc(void** memory, std::size_t bytes) {
    CUdeviceptr address = 0;
    const CUresult status = cuMemAlloc(&address, bytes);
    *memory = reinterpret_cast<void*>(address);
    return status;
}

inline hipError_t hipHostGetDevicePointer(void** memory, void* host, unsigned flags) {
    CUdeviceptr address = 0;
    const CUresult status = cuMemHostGetDevicePointer(&address, host, flags);
    *memory = reinterpret_cast<void*>(address);
    return status;
}
// NOLINTEND(performance-no-int-to-ptr)

inline hipError_t hipFree(void* memory) {
    return cuMemFree(reinterpret_cast<CUdeviceptr>(memory));
}

inline hipError_t hipMemcpyHtoDAsync(void* to, void* from, std::size_t bytes, hipStream_t stream) {
    return cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(to), from, bytes, stream);
}

inline hipError_t hipMemcpyDtoHAsync(void* to, void* from, std::size_t bytes, hipStream_t stream) {
    return cuMemcpyDtoHAsync(to, reinterpret_cast<CUdeviceptr>(from), bytes, stream);
}

inline hipError_t hipMemcpyDtoDAsync(void* to, void* from, std::size_t bytes, hipStream_t stream) {
    return cuMemcpyDtoDAsync(reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from), bytes,
                             stream);
}

inline hipError_t hipMemsetD32Async(void* to, int word, std::size_t count, hipStream_t stream) {
    return cuMemsetD32Async(reinterpret_cast<CUdeviceptr>(to), word, count, stream);
}

using hiprtcProgram = nvrtcProgram;
using hiprtcResult = nvrtcResult;

inline constexpr auto HIPRTC_SUCCESS = NVRTC_SUCCESS;

inline constexpr auto& hiprtcVersion = nvrtcVersion;
inline constexpr auto& hiprtcGetErrorString = nvrtcGetErrorString;
inline constexpr auto& hiprtcCreateProgram = nvrtcCreateProgram;
inline constexpr auto& hiprtcAddNameExpression = nvrtcAddNameExpression;
inline constexpr auto& hiprtcCompileProgram = nvrtcCompileProgram;
inline constexpr auto& hiprtcGetProgramLogSize = nvrtcGetProgramLogSize;
inline constexpr auto& hiprtcGetProgramLog = nvrtcGetProgramLog;
inline constexpr auto& hiprtcGetLoweredName = nvrtcGetLoweredName;
inline constexpr auto& hiprtcGetCodeSize = nvrtcGetCUBINSize;
inline constexpr auto& hiprtcGetCode = nvrtcGetCUBIN;
inline constexpr auto& hiprtcDestroyProgram = nvrtcDestroyProgram;
