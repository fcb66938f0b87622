#pragma once

#include <functional>
#include <list>
#include <span>
#include <vector>

#include "harness/backends/hip/module/kernels.hpp"
#include "harness/backends/hip/module/queue.hpp"
#include "harness/core/backend.hpp"

namespace nnbench::hip {

/// Puts one step on a stream.
using Command = std::function<void(hipStream_t)>;

class HipExecutable final : public Executable {
public:
    /// Throws RequestError if a step does not suit its kernel, its buffers or the device.
    HipExecutable(std::span<const Step> steps, const Bindings& bindings, LoadedKernels& kernels,
                  const std::shared_ptr<Queue>& queue);

    void enqueue(hipStream_t stream);
    /// Follows each `enqueue`, outside its time.
    void collect(hipStream_t stream);
    /// Gives a function its one chance to become a graph. Returns whether that changed what `enqueue` does.
    bool capture(hipStream_t stream);

    [[nodiscard]] TimingMethod timing_method() const override;

    /// An estimate of the entries that it takes in the driver's launch queue.
    [[nodiscard]] int queue_entries() const { return queue_entries_; }
    [[nodiscard]] bool has_run() const { return has_run_; }
    /// Whether it waits for the device, and so cannot be queued ahead of its start.
    [[nodiscard]] bool blocks_host() const { return blocks_host_; }
    /// A vendor's library may have blocked only once, to load its code, so it is not taken to do so again.
    void note_that_it_blocked() { blocks_host_ = calls_user_code_; }

private:
    std::list<HipBuffer> small_buffers_;
    std::vector<Command> commands_;
    std::vector<Command> collectors_;
    std::function<bool(hipStream_t)> capture_;
    TimingMethod method_ = TimingMethod::queued;
    int queue_entries_ = 0;
    bool has_run_ = false;
    bool calls_user_code_ = false;
    bool blocks_host_ = false;
};

}  // namespace nnbench::hip
