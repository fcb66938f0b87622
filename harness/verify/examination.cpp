#include "harness/verify/examination.hpp"

#include <algorithm>
#include <chrono>
#include <future>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/verify/crash.hpp"
#include "harness/verify/dump.hpp"
#include "harness/verify/phase_timer.hpp"
#include "harness/verify/stale_memory.hpp"

namespace nnbench {
namespace {

/// Cases up to this size are cheap enough to run more often.
constexpr double small_case_bytes = 32 << 20;

constexpr const char* differs_between_runs = "differs between runs";

std::optional<Failure> find_change(const Snapshots& first, const Snapshots& second) {
    for (const auto& [name, now] : second) {
        const Snapshot& before = first.at(name);
        if (now.is_copy_of(before)) continue;
        const Difference change = find_difference(now.bytes(), before.bytes(), now.spec().dtype);
        if (change.count == 0) continue;
        return Failure{.check = check::repeatability,
                       .tensor = name,
                       .wrong_elements = change.count,
                       .checked_elements = now.spec().elements(),
                       .worst = WorstElement{now.spec().coordinates(change.first), now[change.first],
                                             before[change.first]},
                       .pattern = "other bits than in the first run"};
    }
    return std::nullopt;
}

/// Races need a device that really runs subgroups side by side. Each sign of the prefill needs a run too,
/// but a large case that is timed can spare only one.
int count_repeats(const Case& problem, const DeviceInfo& device, bool is_timed) {
    if (problem.bytes() > small_case_bytes) return is_timed ? 1 : 2;
    return device.is_cpu ? 2 : 4;
}

std::string reason_for(const Failure& failure) {
    if (!failure.worst) return fmt::format("{} check: {}", failure.check, failure.pattern);
    return fmt::format("{} check: {} of {} elements wrong in {}: {}", failure.check, failure.wrong_elements,
                       failure.checked_elements, failure.tensor, failure.pattern);
}

}  // namespace

Examination::Examination(const Kernel& kernel, Plan plan, Result blank, std::function<void()> heartbeat,
                         std::optional<std::filesystem::path> dump)
    : kernel_(kernel),
      plan_(std::move(plan)),
      result_(std::move(blank)),
      heartbeat_(std::move(heartbeat)),
      dump_(std::move(dump)) {
    result_.promise = plan_.promise;
    result_.note = plan_.note;
    result_.verdict = Verdict::pass;
    result_.omits = plan_.omits;
    result_.view_limits = plan_.view_limits;
    const auto add_note = [&](std::string_view verb, const std::vector<std::string>& words) {
        if (!words.empty())
            result_.note +=
                fmt::format("{}{} {}", result_.note.empty() ? "" : "; ", verb, fmt::join(words, ", "));
    };
    add_note("omits", plan_.omits);
    add_note("needs", plan_.view_limits);
}

Result Examination::result() const {
    Result result = result_;
    result.phases = phases_;
    return result;
}

void Examination::charge(const Phases& spent) {
    for (const auto phase :
         {&Phases::compile, &Phases::search, &Phases::reference, &Phases::check, &Phases::timing})
        phases_.*phase += spent.*phase;
}

Rig Examination::bind(Arena& arena, const Plan& plan) const {
    try {
        return {arena, plan};
    } catch (const RequestError& error) {
        // Source that does not compile is a bad request only if it is the user's.
        if (!kernel_.is_builtin) throw;
        throw DeviceError(error.what());
    }
}

void Examination::note_passed(const char* check_name) {
    if (!std::ranges::contains(result_.checks, check_name)) result_.checks.emplace_back(check_name);
}

void Examination::fail(Failure failure, const Expectation& expectation, const Observation& seen) {
    if (dump_) {
        dump_trial(*dump_, result_, expectation);
        dump_outputs(*dump_, result_, seen.outputs);
    }
    failure.trial = expectation.trial().name;
    set_failure(std::move(failure));
}

void Examination::set_failure(Failure failure) {
    result_.verdict = Verdict::fail;
    result_.reason = reason_for(failure);
    std::erase(result_.checks, failure.check);
    result_.failure = std::move(failure);
}

void Examination::set_unsupported(std::string reason) {
    result_.verdict = Verdict::unsupported;
    result_.reason = std::move(reason);
    result_.checks.clear();
    result_.error_ratio.reset();
}

void Examination::add_finding(const std::string& finding) {
    result_.failure->pattern += "; " + finding;
    result_.reason = reason_for(*result_.failure);
}

Observation Examination::run_first(Rig& rig, const Expectation& expectation) {
    if (dump_) {
        // Before the run, since the process may not outlive it.
        dump_trial(*dump_, result_, expectation);
        heartbeat_();
    }
    return rig.run(expectation.inputs());
}

bool Examination::accept(const Observation& seen, Expectation& expectation, const char* check_name) {
    heartbeat_();
    result_.sampled = result_.sampled || expectation.is_sampled();
    if (seen.stray_write) {
        fail(*seen.stray_write, expectation, seen);
        return false;
    }
    Judgement judgement = expectation.judge(seen.outputs, plan_.promise);
    result_.error_ratio = std::max(result_.error_ratio.value_or(0), judgement.error_ratio);
    if (judgement.failure) {
        if (judgement.failure->check == expectation.check_name()) judgement.failure->check = check_name;
        cause_ = std::move(judgement.cause);
        fail(std::move(*judgement.failure), expectation, seen);
        return false;
    }
    note_passed(check::memory);
    note_passed(check_name);
    return true;
}

bool Examination::accept_first(const Observation& seen, Rig& rig, Expectation& expectation) {
    if (accept(seen, expectation, expectation.check_name())) return true;
    // A moving error points to a race, unless the kernel never promised the same bits.
    if (!seen.stray_write && plan_.promise.deterministic &&
        find_change(seen.outputs, rig.run(expectation.inputs()).outputs)) {
        add_finding(differs_between_runs);
    }
    return false;
}

bool Examination::check_repeat(const Observation& first, Rig& rig, Expectation& expectation,
                               Prefill prefill) {
    const bool is_deterministic = plan_.promise.deterministic;
    const char* name = is_deterministic ? check::repeatability : check::real_valued;
    const Observation seen = rig.run(expectation.inputs(), prefill);
    heartbeat_();
    auto change = find_change(first.outputs, seen.outputs);
    // The same bits need no second comparison with the reference.
    if ((change || seen.stray_write) && accept(seen, expectation, name) && is_deterministic)
        fail(std::move(*change), expectation, seen);
    if (!has_failed()) {
        note_passed(name);
        return true;
    }

    const auto stale_read = find_stale_read(prefill.outputs, [&](Prefill narrower) {
        const Observation again = rig.run(expectation.inputs(), narrower);
        heartbeat_();
        return again.stray_write ||
               (is_deterministic ? find_change(first.outputs, again.outputs)
                                 : expectation.judge(again.outputs, plan_.promise).failure);
    });
    if (stale_read) {
        Failure failure = *result_.failure;
        failure.check = check::memory;
        set_failure(std::move(failure));
    }
    if (stale_read || !seen.stray_write) add_finding(stale_read.value_or(differs_between_runs));
    return false;
}

bool Examination::check_repeats(const Observation& first, Rig& rig, Expectation& expectation, int repeats,
                                bool is_cpu) {
    for (int repeat = 0; repeat < repeats; ++repeat) {
        const std::uint32_t word = repeat % 2 == 0 ? large_positive_word : large_negative_word;
        // The last repeats on a GPU let launches overlap, as they do when timed.
        const bool between_launches = repeat < (is_cpu ? repeats : (repeats + 1) / 2);
        if (!check_repeat(first, rig, expectation, {word, word, word, between_launches})) return false;
    }
    return true;
}

bool Examination::check_further_steps(const Observation& first, Arena& arena, Expectation& expectation) {
    const bool is_small = expectation.problem().bytes() <= small_case_bytes;
    const int steps = is_small ? 4 : 2;
    Expectation* previous = &expectation;
    Observation last;
    for (int step = 2; step <= steps && !has_failed(); ++step) {
        // The kernels of a large case share one reference, made from the state that the first of them left.
        Expectation* next = previous->next_step(step == 2 ? first.outputs : last.outputs, !is_small);
        if (next == nullptr) break;
        const Planned plan = plan_within_limits(kernel_, next->problem(), arena.backend().info());
        if (!plan) break;
        last = bind(arena, *plan).run(next->inputs());
        arena.forget_inputs();
        accept(last, *next, check::real_valued);
        previous = next;
    }
    return !has_failed();
}

void Examination::prepare(Expectation& expectation, bool will_be_timed) {
    const PhaseTimer timer(phases_.reference);
    expectation.prepare_bounds(plan_.promise);
    zero_guard_.add_trial(expectation, plan_.promise, plan_.omits);
    if (will_be_timed && !has_failed()) expectation.timed_sample().prepare_bounds(plan_.promise);
}

bool Examination::confirm_checkable(bool is_timed) {
    auto reason = zero_guard_.why_uncheckable(plan_.promise, is_timed);
    if (reason) set_unsupported(std::move(*reason));
    return !has_failed();
}

void Examination::time(Rig& rig, Expectation& expectation, Stopwatch& stopwatch) {
    const PhaseTimer timer(phases_.timing);
    auto [timing, seen] = rig.time(expectation, stopwatch, [&] {
        // A new reference is the host's work, and must not count against the kernel's time limit.
        auto prepared =
            std::async(std::launch::async, [&] { expectation.timed_sample().prepare_bounds(plan_.promise); });
        while (prepared.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) heartbeat_();
        prepared.get();
    });
    Expectation& sample = expectation.timed_sample();
    result_.timing_method = rig.timing_method();
    // The sample's data does not follow from the seed, and the ratio of a pass does.
    const std::optional<double> seeded_ratio = result_.error_ratio;
    if (accept(seen, sample, check::timed_output)) {
        result_.error_ratio = seeded_ratio;
        result_.timing = std::move(timing);
        result_.profile = rig.profile();
    } else if (!seen.stray_write && !sample.judge(rig.run(sample.inputs()).outputs, plan_.promise).failure) {
        add_finding(
            "right on the same inputs when it is not timed, as if it replayed an answer or skipped work");
    }
}

/// Hard data mixes many effects, so ordinary data often shows the cause better.
void Examination::explain_on_real_data(Rig& rig, Expectation& expectation) {
    const PhaseTimer timer(phases_.check);
    const auto cause = expectation.judge(rig.run(expectation.inputs()).outputs, plan_.promise).cause;
    if (cause && (!cause_ || cause_->kind != Cause::Kind::common_factor))
        add_finding("on real-valued data, " + cause->text);
}

void Examination::with_rig(Arena& arena, const Expectation& expectation,
                           const std::function<void(Rig&)>& work) {
    try {
        Rig rig = [&] {
            const PhaseTimer timer(phases_.check);
            return bind(arena, plan_);
        }();
        work(rig);
        // A wild write may have hit the originals, which have no guards.
        if (has_failed()) arena.forget_inputs();
        return;
    } catch (const OutputError& error) {
        if (!has_failed())
            set_failure({.check = check::output, .trial = expectation.trial().name, .pattern = error.what()});
    } catch (const UnsupportedError& error) {
        if (!has_failed()) set_unsupported(error.what());
    } catch (const FunctionError& error) {
        // This throws if the cause is a lost device, which only a new worker mends.
        arena.backend().run({});
        if (!has_failed()) record_crash(result_, error);
    }
    has_ended_ = true;
    arena.repair();
}

void Examination::check(Arena& arena, Expectation& expectation) {
    with_rig(arena, expectation, [&](Rig& rig) {
        const PhaseTimer timer(phases_.check);
        accept_first(run_first(rig, expectation), rig, expectation);
    });
}

bool Examination::check_real_trial(Rig& rig, Arena& arena, Expectation& expectation, bool is_timed) {
    const PhaseTimer timer(phases_.check);
    const Observation first = run_first(rig, expectation);
    if (!accept_first(first, rig, expectation)) return false;
    if (dump_) dump_outputs(*dump_, result_, first.outputs);
    const DeviceInfo& device = arena.backend().info();
    const int repeats = count_repeats(expectation.problem(), device, is_timed);
    return check_repeats(first, rig, expectation, repeats, device.is_cpu) &&
           check_further_steps(first, arena, expectation) && confirm_checkable(is_timed);
}

void Examination::finish(Arena& arena, Expectation& expectation, Stopwatch* stopwatch) {
    with_rig(arena, expectation, [&](Rig& rig) {
        if (has_failed()) {
            explain_on_real_data(rig, expectation);
        } else if (check_real_trial(rig, arena, expectation, stopwatch != nullptr) && stopwatch != nullptr) {
            time(rig, expectation, *stopwatch);
        }
    });
}

}  // namespace nnbench
