#pragma once

#include <functional>
#include <memory>

#include "harness/core/backend.hpp"
#include "harness/core/result.hpp"

namespace nnbench {

/// Times work on one backend: the same way for kernels, peers and the probes of the device's limits.
class Stopwatch {
public:
    /// `heartbeat` is called between batches of samples.
    Stopwatch(Backend& backend, Method method, std::function<void()> heartbeat);

    [[nodiscard]] Backend& backend() const { return backend_; }

    /// Before each sample, and outside its time, runs `prelude` and then empties the cache.
    Timing measure(std::vector<Step> prelude, Bindings bindings, Executable& timed);

private:
    std::vector<double> sample(Executable& prelude, Executable& timed, Index count);

    Backend& backend_;
    Method method_;
    std::function<void()> heartbeat_;
    std::unique_ptr<Buffer> flush_buffer_;
};

}  // namespace nnbench
