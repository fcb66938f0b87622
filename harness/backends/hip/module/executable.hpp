#pragma once

#include <functional>
#include <span>
#include <vector>

#include "harness/backends/hip/module/kernels.hpp"
#include "harness/core/backend.hpp"

namespace nnbench::hip {

/// Puts one step on a stream.
using Command = std::function<void(hipStream_t)>;

class HipExecutable final : public Executable {
public:
    /// Throws RequestError if a step does not suit its kernel, its buffers or the device.
    HipExecutable(std::span<const Step> steps, const Bindings& bindings, LoadedKernels& kernels);

    void enqueue(hipStream_t stream);

    /// An estimate of the entries that it takes in the driver's launch queue.
    [[nodiscard]] int queue_entries() const { return queue_entries_; }
    [[nodiscard]] bool has_run() const { return has_run_; }

private:
    std::vector<Command> commands_;
    int queue_entries_ = 0;
    bool has_run_ = false;
};

}  // namespace nnbench::hip
