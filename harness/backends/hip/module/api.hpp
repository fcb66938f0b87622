#pragma once

// The HIP module API and hipRTC: ROCm's own, or a header that gives their names to another platform.
#if defined(NNBENCH_HIP_API)
#include NNBENCH_HIP_API
#else
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#endif
