#pragma once

#include <filesystem>

#include "harness/core/kernel.hpp"
#include "harness/verify/expectation.hpp"
#include "harness/verify/rig.hpp"
#include "harness/verify/zero_guard.hpp"

namespace nnbench {

/// Takes one kernel through the checks of one case, a trial at a time, and writes its result.
class Examination {
public:
    /// `heartbeat` is called between runs, since a time limit applies to each run and not to their sum.
    /// The folder `dump` gets the trial that failed, or else the real-valued one.
    Examination(const Kernel& kernel, Plan plan, Result blank, std::function<void()> heartbeat,
                std::optional<std::filesystem::path> dump = {});

    [[nodiscard]] const Kernel& kernel() const { return kernel_; }
    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] Result result() const;
    [[nodiscard]] bool has_failed() const { return result_.verdict != Verdict::pass; }
    /// The kernel cannot be run again, even for a diagnosis.
    [[nodiscard]] bool has_ended() const { return has_ended_; }

    /// Adds time that was spent elsewhere on this kernel's behalf.
    void charge(const Phases& spent);

    /// The host's share of a trial, to be done before `check` or `finish`.
    void prepare(Expectation& expectation, bool will_be_timed = false);

    /// An exact or hard-data trial.
    void check(Arena& arena, Expectation& expectation);

    /// The real-valued trial, its repeats and further steps, and then the timing if there is a stopwatch.
    /// A kernel that has already failed is run only for the diagnosis.
    void finish(Arena& arena, Expectation& expectation, Stopwatch* stopwatch);

private:
    /// Calls `work` with the plan bound, and ends the examination if the kernel's own host code gives up.
    void with_rig(Arena& arena, const Expectation& expectation, const std::function<void(Rig&)>& work);
    Rig bind(Arena& arena, const Plan& plan) const;
    Observation run_first(Rig& rig, const Expectation& expectation);
    bool accept(const Observation& seen, Expectation& expectation, const char* check_name);
    bool accept_first(const Observation& seen, Rig& rig, Expectation& expectation);
    bool check_repeat(const Observation& first, Rig& rig, Expectation& expectation, Prefill prefill);
    bool check_repeats(const Observation& first, Rig& rig, Expectation& expectation, int repeats,
                       bool is_cpu);
    bool check_further_steps(const Observation& first, Arena& arena, Expectation& expectation);
    bool check_real_trial(Rig& rig, Arena& arena, Expectation& expectation, bool is_timed);
    bool confirm_checkable(bool is_timed);
    void set_unsupported(std::string reason);
    void time(Rig& rig, Expectation& expectation, Stopwatch& stopwatch);
    void explain_on_real_data(Rig& rig, Expectation& expectation);
    void fail(Failure failure, const Expectation& expectation, const Observation& seen);
    void set_failure(Failure failure);
    void add_finding(const std::string& finding);
    void note_passed(const char* check_name);

    const Kernel& kernel_;
    Plan plan_;
    Result result_;
    Phases phases_;
    std::optional<Cause> cause_;
    bool has_ended_ = false;
    std::function<void()> heartbeat_;
    std::optional<std::filesystem::path> dump_;
    ZeroGuard zero_guard_;
};

}  // namespace nnbench
