#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "harness/backends/hip/module/api.hpp"
#include "harness/core/error.hpp"

namespace nnbench::hip {

/// Throws DeviceError: "cannot ACTION: the error's name".
inline void check(hipError_t status, std::string_view action) {
    if (status != hipSuccess)
        throw DeviceError("cannot " + std::string(action) + ": " + hipGetErrorName(status));
}

/// After a kernel has faulted every call fails, and that has been reported: so the status is dropped.
template <auto& release>
struct Releaser {
    void operator()(auto handle) const { static_cast<void>(release(handle)); }
};

template <typename Handle, auto& release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<release>>;

using Stream = Owned<hipStream_t, hipStreamDestroy>;
using Event = Owned<hipEvent_t, hipEventDestroy>;
using Module = Owned<hipModule_t, hipModuleUnload>;
using DeviceMemory = Owned<std::byte*, hipFree>;
using PinnedMemory = Owned<std::byte*, hipHostFree>;

inline Event make_event(unsigned flags = hipEventDefault) {
    hipEvent_t event = nullptr;
    check(hipEventCreateWithFlags(&event, flags), "create an event");
    return Event(event);
}

/// Host memory that a running kernel and the host both see.
inline PinnedMemory make_pinned(std::size_t bytes) {
    void* memory = nullptr;
    check(hipHostMalloc(&memory, bytes, hipHostMallocMapped | hipHostMallocCoherent),
          "allocate pinned memory");
    return PinnedMemory(static_cast<std::byte*>(memory));
}

}  // namespace nnbench::hip
