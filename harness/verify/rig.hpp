#pragma once

#include "harness/timing/stopwatch.hpp"
#include "harness/verify/arena.hpp"

namespace nnbench {

/// One plan, bound to an arena and to a workspace of its own.
class Rig {
public:
    Rig(Arena& arena, const Plan& plan);

    /// One run from poisoned outputs.
    Observation run(const Tensors& inputs);
    /// Every timed run starts as `run` does, so the last one's outputs can be checked in the same way.
    std::pair<Timing, Observation> time(const Tensors& inputs, Stopwatch& stopwatch);

private:
    [[nodiscard]] Bindings bindings() const;
    Observation observe();

    Arena& arena_;
    std::optional<GuardedBuffer> workspace_;
    std::vector<Step> poison_steps_;
    std::unique_ptr<Executable> poison_;
    std::unique_ptr<Executable> kernel_;
};

}  // namespace nnbench
