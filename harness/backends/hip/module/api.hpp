#pragma once

// The HIP module API and hipRTC: ROCm's own, or a header that gives their names to another platform.
#if defined(NNBENCH_HIP_API)
#include NNBENCH_HIP_API
#else
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
// Early releases of ROCm 5 can only narrow an event's fence to the device.
#if !defined(hipEventDisableSystemFence)
#define hipEventDisableSystemFence hipEventReleaseToDevice
#endif
#endif
