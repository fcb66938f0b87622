#pragma once

#include <map>
#include <memory>
#include <string>

#include "harness/backends/hip/compiler.hpp"
#include "harness/backends/hip/module/handles.hpp"
#include "harness/core/device.hpp"
#include "harness/core/profile.hpp"

namespace nnbench::hip {

/// A program on the device, with its entry point.
struct LoadedKernel {
    LoadedKernel(const CodeObject& code, const DeviceInfo& device);

    [[nodiscard]] LaunchResources resources(const Launch& launch, const DeviceInfo& device) const;

    Module module;
    hipFunction_t function = nullptr;
    int max_threads = 0;
    int static_shared_bytes = 0;
    int max_dynamic_shared_bytes = 0;
};

/// Keeps recent programs loaded, since the same one is prepared for each trial, or with new arguments.
class LoadedKernels {
public:
    LoadedKernels(Compiler& compiler, const DeviceInfo& device) : compiler_(compiler), device_(device) {}

    [[nodiscard]] const DeviceInfo& device() const { return device_; }
    std::shared_ptr<LoadedKernel> load(const Launch& launch);

private:
    Compiler& compiler_;
    const DeviceInfo& device_;
    std::map<std::string, std::shared_ptr<LoadedKernel>> recent_;
};

}  // namespace nnbench::hip
