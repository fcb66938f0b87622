#pragma once

// The HIP names that the backend uses, on the host. As on a GPU, a stream's work runs only when the host
// waits for it, so that a missing wait shows.

#include <cstddef>

enum hipError_t { hipSuccess, hipErrorNoDevice, hipErrorOutOfMemory, hipErrorInvalidImage, hipErrorNotReady };
enum hipFunction_attribute { HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES };

using hipStream_t = struct EmulatedStream*;
using hipEvent_t = struct EmulatedEvent*;
using hipModule_t = struct EmulatedModule*;
using hipFunction_t = const struct NnbenchKernel*;

inline constexpr unsigned hipStreamNonBlocking = 0;
inline constexpr unsigned hipEventDefault = 0;
inline constexpr unsigned hipEventDisableSystemFence = 1;
inline constexpr unsigned hipEventDisableTiming = 2;
inline constexpr unsigned hipHostMallocMapped = 1;
inline constexpr unsigned hipHostMallocCoherent = 2;

const char* hipGetErrorName(hipError_t error);
hipError_t hipGetDeviceCount(int* count);
hipError_t hipSetDevice(int ordinal);

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamDestroy(hipStream_t stream);

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop);
hipError_t hipEventDestroy(hipEvent_t event);

hipError_t hipModuleLoadData(hipModule_t* module, const void* image);
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name);
hipError_t hipModuleUnload(hipModule_t module);
hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute, hipFunction_t function);

hipError_t hipMalloc(void** memory, std::size_t bytes);
hipError_t hipFree(void* memory);
hipError_t hipHostMalloc(void** memory, std::size_t bytes, unsigned flags);
hipError_t hipHostGetDevicePointer(void** memory, void* host, unsigned flags);
hipError_t hipHostFree(void* memory);
hipError_t hipMemcpyDtoDAsync(void* to, void* from, std::size_t bytes, hipStream_t stream);
hipError_t hipMemsetD32Async(void* to, int word, std::size_t count, hipStream_t stream);

inline constexpr auto& hipMemcpyHtoDAsync = hipMemcpyDtoDAsync;
inline constexpr auto& hipMemcpyDtoHAsync = hipMemcpyDtoDAsync;
