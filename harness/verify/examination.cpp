#include "harness/verify/examination.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <ranges>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/verify/dump.hpp"
#include "harness/verify/pattern.hpp"
#include "harness/verify/stale_memory.hpp"

namespace nnbench {
namespace {

/// Cases up to this size are cheap enough to run more often.
constexpr double small_case_bytes = 32 << 20;

constexpr const char* differs_between_runs = "differs between runs";

std::optional<Failure> find_change(const Snapshots& first, const Snapshots& second) {
    for (const auto& [name, now] : second) {
        const Snapshot& before = first.at(name);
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

/// Generated data leaves room for a variation to grow, and a user's own may not. A replayed answer is finite,
/// and an output that was never written is a failure of the memory check.
bool overflows_on_variation(Rig& rig, Expectation& expectation, const Promise& promise,
                            const Observation& timed) {
    if (expectation.timed_variation().signs != Signs::kept) return false;
    Expectation& sample = expectation.timed_sample();
    const auto overflows = [&](const Observation& seen) {
        const auto failure = sample.judge(seen.outputs, promise).failure;
        return failure && failure->check != check::memory && failure->worst &&
               !std::isfinite(failure->worst->value);
    };
    return overflows(timed) && overflows(rig.run(sample.inputs()));
}

/// The part of a pattern that hints at a cause, if it has one.
std::string telling_finding(const Failure& failure) {
    for (const auto part : std::views::split(failure.pattern, std::string_view("; "))) {
        std::string finding(part.begin(), part.end());
        if (finding.starts_with(precision_finding)) return finding;
        if (finding.ends_with(factor_finding)) return fmt::format("{} is {}", failure.tensor, finding);
        if (finding.contains(factor_finding)) return finding;
    }
    return {};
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
    result_.verdict = Verdict::fail;
    result_.reason =
        fmt::format("{} check: {} of {} elements wrong in {}: {}", failure.check, failure.wrong_elements,
                    failure.checked_elements, failure.tensor, failure.pattern);
    if (!failure.worst) result_.reason = fmt::format("{} check: {}", failure.check, failure.pattern);
    std::erase(result_.checks, failure.check);
    result_.failure = std::move(failure);
}

void Examination::add_finding(const std::string& finding) {
    result_.failure->pattern += "; " + finding;
    result_.reason += "; " + finding;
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
        result_.reason.replace(0, result_.failure->check.size(), check::memory);
        result_.failure->check = check::memory;
        std::erase(result_.checks, check::memory);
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

void Examination::prepare(Expectation& expectation) {
    expectation.prepare_bounds(plan_.promise);
    zero_guard_.add_trial(expectation, plan_.promise);
}

bool Examination::confirm_checkable() {
    auto reason = zero_guard_.why_uncheckable(plan_.promise);
    if (!reason) return true;
    result_.verdict = Verdict::unsupported;
    result_.reason = std::move(*reason);
    result_.checks.clear();
    result_.error_ratio.reset();
    return false;
}

void Examination::time(Rig& rig, Expectation& expectation, Stopwatch& stopwatch) {
    auto [timing, seen] = rig.time(expectation, stopwatch, [&] {
        // A new reference is the host's work, and must not count against the kernel's time limit.
        auto prepared =
            std::async(std::launch::async, [&] { expectation.timed_sample().prepare_bounds(plan_.promise); });
        while (prepared.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) heartbeat_();
        prepared.get();
    });
    Expectation& sample = expectation.timed_sample();
    if (!seen.stray_write && overflows_on_variation(rig, expectation, plan_.promise, seen)) {
        result_.timing = std::move(timing);
        return;
    }
    // The sample's data does not follow from the seed, and the ratio of a pass does.
    const std::optional<double> seeded_ratio = result_.error_ratio;
    if (accept(seen, sample, check::timed_output)) {
        result_.error_ratio = seeded_ratio;
        result_.timing = std::move(timing);
    } else if (!seen.stray_write && !sample.judge(rig.run(sample.inputs()).outputs, plan_.promise).failure) {
        add_finding(
            "right on the same inputs when it is not timed, as if it replayed an answer or skipped work");
    }
}

/// Hard data mixes many effects, so ordinary data often shows the cause better.
void Examination::explain_on_real_data(Rig& rig, Expectation& expectation) {
    const auto again = expectation.judge(rig.run(expectation.inputs()).outputs, plan_.promise).failure;
    const std::string cause = again ? telling_finding(*again) : "";
    if (!cause.empty() && !result_.failure->pattern.contains(factor_finding))
        add_finding("on real-valued data, " + cause);
}

void Examination::check(Arena& arena, Expectation& expectation) {
    Rig rig = bind(arena, plan_);
    accept_first(run_first(rig, expectation), rig, expectation);
}

void Examination::finish(Arena& arena, Expectation& expectation, Stopwatch* stopwatch) {
    Rig rig = bind(arena, plan_);
    if (has_failed()) {
        explain_on_real_data(rig, expectation);
        return;
    }
    const Observation first = run_first(rig, expectation);
    if (!accept_first(first, rig, expectation)) return;
    if (dump_) dump_outputs(*dump_, result_, first.outputs);
    const int repeats = count_repeats(expectation.problem(), arena.backend().info(), stopwatch != nullptr);
    if (check_repeats(first, rig, expectation, repeats, arena.backend().info().is_cpu) &&
        check_further_steps(first, arena, expectation) && confirm_checkable() && stopwatch != nullptr) {
        time(rig, expectation, *stopwatch);
    }
}

}  // namespace nnbench
