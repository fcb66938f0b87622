#pragma once

#include "harness/timing/stopwatch.hpp"
#include "harness/verify/arena.hpp"
#include "harness/verify/expectation.hpp"
#include "harness/verify/prefill.hpp"

namespace nnbench {

class FreshInputs;

/// One plan, bound to an arena and to a workspace of its own.
class Rig {
public:
    /// The plan must outlive it, and the arena must have the plan's `bindable_placements`.
    Rig(Arena& arena, const Plan& plan);

    Observation run(const Tensors& inputs, Prefill prefill = {});
    /// Times runs on variations of the inputs, and gives what the run on `expectation.timed_sample()` left.
    /// That may be a new one, so `prepare_sample` is called before it is used.
    std::pair<Timing, Observation> time(Expectation& expectation, Stopwatch& stopwatch,
                                        const std::function<void()>& prepare_sample);
    /// After `time`.
    [[nodiscard]] TimingMethod timing_method();
    [[nodiscard]] const Profile& profile() const { return profile_; }

    /// This plan's time over an earlier one's, on the same variations. Both have passed `time`.
    TimeRatio time_against(Rig& earlier, Stopwatch& earlier_stopwatch, Stopwatch& stopwatch,
                           Expectation& expectation);

private:
    [[nodiscard]] Bindings bindings() const;
    [[nodiscard]] std::vector<Step> fill_global_memory(Prefill prefill) const;
    [[nodiscard]] std::vector<Step> timing_prelude(const FreshInputs& fresh, const Method& method) const;
    Executable& as_planned();
    /// Adds the check of the workspace, and drops the outputs that the plan omits.
    [[nodiscard]] Observation complete(Observation seen) const;

    Arena& arena_;
    const Plan& plan_;
    std::optional<GuardedBuffer> workspace_;
    /// Null for a plan of one step.
    std::unique_ptr<Executable> poisoned_between_launches_;
    std::unique_ptr<Executable> as_planned_;
    Profile profile_;
};

/// Launches with the programs that a Rig and its arena add to a plan's own, to compile them ahead.
Plan rig_programs(const Case& problem, const Plan& plan, const Method& method, const DeviceInfo& device);

}  // namespace nnbench
