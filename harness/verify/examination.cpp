#include "harness/verify/examination.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"
#include "harness/verify/dump.hpp"
#include "harness/verify/pattern.hpp"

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
                       .pattern = differs_between_runs};
    }
    return std::nullopt;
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

Examination::Examination(const Kernel& kernel, Plan plan, Result blank, std::function<void()> heartbeat)
    : kernel_(kernel), plan_(std::move(plan)), result_(std::move(blank)), heartbeat_(std::move(heartbeat)) {
    result_.promise = plan_.promise;
    result_.note = plan_.note;
    result_.verdict = Verdict::pass;
}

Rig Examination::bind(Arena& arena, const Plan& plan) const {
    try {
        return {arena, plan};
    } catch (const RequestError& error) {
        // Source that does not compile is a bad request only if it is the user's.
        if (kernel_.name.starts_with("user.")) throw;
        throw DeviceError(error.what());
    }
}

void Examination::note_passed(const char* check_name) {
    if (!std::ranges::contains(result_.checks, check_name)) result_.checks.emplace_back(check_name);
}

void Examination::fail(Failure failure, const Expectation& expectation) {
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

bool Examination::accept(const Observation& seen, Expectation& expectation, const char* check_name) {
    heartbeat_();
    result_.sampled = result_.sampled || expectation.is_sampled();
    if (seen.stray_write) {
        fail(*seen.stray_write, expectation);
        return false;
    }
    Judgement judgement = expectation.judge(seen.outputs, plan_.promise);
    result_.error_ratio = std::max(result_.error_ratio.value_or(0), judgement.error_ratio);
    if (judgement.failure) {
        if (judgement.failure->check == expectation.check_name()) judgement.failure->check = check_name;
        fail(std::move(*judgement.failure), expectation);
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

bool Examination::accept_again(const Observation& seen, const Observation& first, Expectation& expectation,
                               const char* check_name) {
    heartbeat_();
    auto change = find_change(first.outputs, seen.outputs);
    // The same bits need no second comparison with the reference.
    if ((change || seen.stray_write) && !accept(seen, expectation, check_name)) {
        if (!seen.stray_write) add_finding(differs_between_runs);
    } else if (change && plan_.promise.deterministic) {
        fail(std::move(*change), expectation);
    } else {
        note_passed(check_name);
    }
    return !has_failed();
}

bool Examination::check_repeats(const Observation& first, Rig& rig, Expectation& expectation,
                                const DeviceInfo& device) {
    // Races need a device that really runs subgroups side by side.
    const int repeats = !device.is_cpu && expectation.problem().bytes() <= small_case_bytes ? 4 : 1;
    const char* name = plan_.promise.deterministic ? check::repeatability : check::real_valued;
    for (int repeat = 0; repeat < repeats; ++repeat) {
        if (!accept_again(rig.run(expectation.inputs()), first, expectation, name)) return false;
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

void Examination::check(Arena& arena, Expectation& expectation) {
    Rig rig = bind(arena, plan_);
    accept_first(rig.run(expectation.inputs()), rig, expectation);
}

void Examination::finish(Arena& arena, Expectation& expectation, Stopwatch* stopwatch,
                         const std::optional<std::filesystem::path>& dump) {
    Rig rig = bind(arena, plan_);
    const Observation first = rig.run(expectation.inputs());
    if (dump) write_dump(*dump, result_, expectation, first.outputs);
    if (has_failed()) {
        // Hard data mixes many effects, so ordinary data often shows the cause better.
        if (const auto again = expectation.judge(first.outputs, plan_.promise).failure) {
            const std::string cause = telling_finding(*again);
            if (!cause.empty() && !result_.failure->pattern.contains(factor_finding))
                add_finding("on real-valued data, " + cause);
        }
        return;
    }
    if (!accept_first(first, rig, expectation) ||
        !check_repeats(first, rig, expectation, arena.backend().info()) ||
        !check_further_steps(first, arena, expectation) || !confirm_checkable() || stopwatch == nullptr) {
        return;
    }
    auto [timing, seen] = rig.time(expectation.inputs(), *stopwatch);
    if (accept_again(seen, first, expectation, check::timed_output)) result_.timing = std::move(timing);
}

}  // namespace nnbench
