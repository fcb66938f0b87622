#include "harness/verify/rig.hpp"

#include <utility>

#include "harness/timing/probes/probes.hpp"
#include "harness/timing/probes/shared_poison.hpp"
#include "harness/verify/fresh_inputs.hpp"

namespace nnbench {
namespace {

/// Two words: the poison, and the count of arrivals.
constexpr const char* shared_poison_name = "shared poison";

Launch poison_shared_memory(const DeviceInfo& device) {
    return shared_poison_launch({shared_poison_name}, {shared_poison_name, 4}, device);
}

std::vector<Step> with_shared_poison(std::span<const Step> steps, const DeviceInfo& device) {
    const Launch poison = poison_shared_memory(device);
    std::vector<Step> all;
    for (const Step& step : steps) {
        if (std::holds_alternative<Launch>(step) || std::holds_alternative<LibraryCall>(step))
            all.emplace_back(poison);
        all.push_back(step);
    }
    return all;
}

}  // namespace

Rig::Rig(Arena& arena, const Plan& plan) : arena_(arena), plan_(plan) {
    Backend& backend = arena.backend();
    if (plan.workspace_bytes > 0) {
        const TensorSpec spec{
            .name = workspace_name, .role = Role::output, .shape = {ceil_div(plan.workspace_bytes, 4)}};
        workspace_.emplace(arena.lend_workspace(GuardedBuffer::room(spec)), 0, spec);
    }
    arena.add_scratch(shared_poison_name, 8);
    // Either way, source that does not compile is reported here.
    if (plan.steps.size() > 1) {
        poisoned_between_launches_ =
            backend.prepare(with_shared_poison(plan.steps, backend.info()), bindings());
    } else {
        as_planned();
    }
}

Bindings Rig::bindings() const {
    Bindings all = arena_.bindings();
    if (workspace_) all[workspace_name] = workspace_->view();
    return all;
}

std::vector<Step> Rig::fill_global_memory(Prefill prefill) const {
    std::vector<Step> steps = arena_.fill_outputs(prefill.outputs);
    if (workspace_) steps.emplace_back(Fill{workspace(), workspace_->spec().bytes(), prefill.workspace});
    return steps;
}

std::vector<Step> Rig::timing_prelude(const FreshInputs& fresh, const Method& method) const {
    std::vector<Step> prelude = fresh.steps(!method.cold_cache);
    std::ranges::move(fill_global_memory({}), std::back_inserter(prelude));
    return prelude;
}

TimingMethod Rig::timing_method() {
    return as_planned().timing_method();
}

Executable& Rig::as_planned() {
    if (!as_planned_) as_planned_ = arena_.backend().prepare(plan_.steps, bindings());
    return *as_planned_;
}

Observation Rig::complete(Observation seen) const {
    for (const std::string& omitted : plan_.omits) seen.outputs.erase(omitted);
    if (workspace_ && !seen.stray_write) seen.stray_write = workspace_->check_guards();
    return seen;
}

Observation Rig::run(const Tensors& inputs, Prefill prefill) {
    arena_.load(inputs);
    std::vector<Step> fills = fill_global_memory(prefill);
    fills.emplace_back(Fill{{shared_poison_name}, 4, prefill.shared});
    fills.emplace_back(Fill{{shared_poison_name, 4}, 4, 0});
    Backend& backend = arena_.backend();
    const bool is_interleaved = prefill.between_launches && poisoned_between_launches_;
    if (!is_interleaved) fills.emplace_back(poison_shared_memory(backend.info()));
    Executable& kernel = is_interleaved ? *poisoned_between_launches_ : as_planned();
    return complete(arena_.observe({backend.prepare(fills, bindings()).get(), &kernel}));
}

std::pair<Timing, Observation> Rig::time(Expectation& expectation, Stopwatch& stopwatch,
                                         const std::function<void()>& prepare_sample) {
    FreshInputs fresh(arena_, expectation.inputs(), expectation.timed_variation().kind);
    const std::vector<Step> prelude = timing_prelude(fresh, stopwatch.method());
    bool is_retry = false;
    // Taking the digests in the same turn spares the device a change of context.
    auto turn = arena_.backend().reserve_device();
    Timing timing = stopwatch.measure(prelude, bindings(), as_planned(), [&](Index other_runs) {
        // The kernel may still hold its answer to the last try.
        if (std::exchange(is_retry, true)) expectation.renew_timed_variation();
        fresh.schedule_check(expectation.timed_variation().key, other_runs);
    });
    const Arena::Digests digests = arena_.take_digests();
    turn.reset();

    prepare_sample();
    Observation seen = complete(arena_.observe_variation(digests, expectation.timed_sample().inputs(),
                                                         expectation.timed_variation().key));
    if (!seen.stray_write) profile_ = stopwatch.profile(prelude, bindings(), plan_.steps, timing);
    return {std::move(timing), std::move(seen)};
}

TimeRatio Rig::time_against(Rig& earlier, Stopwatch& earlier_stopwatch, Stopwatch& stopwatch,
                            Expectation& expectation) {
    const VariationKind kind = expectation.timed_variation().kind;
    const FreshInputs earlier_inputs(earlier.arena_, expectation.inputs(), kind);
    const FreshInputs inputs(arena_, expectation.inputs(), kind);
    const auto enter = [](Rig& rig, const FreshInputs& fresh, Stopwatch& watch) {
        return watch.enter(rig.timing_prelude(fresh, watch.method()), rig.bindings(), rig.as_planned());
    };
    return Stopwatch::time_in_turn(enter(earlier, earlier_inputs, earlier_stopwatch),
                                   enter(*this, inputs, stopwatch));
}

Plan rig_programs(const Case& problem, const Plan& plan, const Method& method, const DeviceInfo& device) {
    Plan own{.steps = arena_programs(plan.placements, best_readback(problem, device), device)};
    own.steps.emplace_back(poison_shared_memory(device));
    if (!method.timed) return own;
    std::ranges::move(fresh_input_programs(!method.cold_cache, device), std::back_inserter(own.steps));
    if (method.cold_cache) own.steps.emplace_back(flush_launch({}, device));
    return own;
}

}  // namespace nnbench
