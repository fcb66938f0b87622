#include "harness/run/look_ahead.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <utility>

#include "harness/io/priority.hpp"
#include "harness/run/schedule.hpp"
#include "harness/verify/dump.hpp"
#include "harness/verify/phase_timer.hpp"
#include "harness/verify/rig.hpp"

namespace nnbench {
namespace {

/// The jobs' tensors together may take so much of the host's memory. Going further than the next job gains
/// less, and must leave room for the workers of other devices.
constexpr double share_for_next_job = 1.0 / 3;
constexpr double share_for_later_jobs = 1.0 / 12;
/// A job has few new programs, and one of them may take seconds.
constexpr int jobs_compiled_at_once = 3;
/// Another worker may yet take those that are further off.
constexpr int jobs_compiled_ahead = 8;
/// Compilers that ran further would hold up the references that the device is waiting for.
constexpr int jobs_compiled_before_references = 3;
/// A program is compiled on one core and a reference on all, so among equals the compiler would starve.
constexpr int niceness_of_compilers = 6;
constexpr int niceness_of_references = 14;

struct WantedTrial {
    Trial trial;
    /// Those whose bounds will be asked for.
    std::set<Promise> promises;
};

/// By the trial's name.
using WantedTrials = std::map<std::string, WantedTrial>;

/// Of the host's memory, with so many trials in it at once.
double share_of_trials(const Job& job, std::size_t trials) {
    const std::size_t timed_samples = job.settings.method.timed ? 1 : 0;
    return host_share(job.problem) * static_cast<double>(trials + timed_samples);
}

Expectations compute_references(const Job& job, const WantedTrials& wanted) {
    Expectations made;
    for (const auto& [name, each] : wanted) {
        made[name] = make_expectation(job, each.trial);
        const bool is_timed = job.settings.method.timed && each.trial.kind == Trial::Kind::real;
        for (const Promise& promise : each.promises) {
            made[name]->prepare_bounds(promise);
            if (is_timed) made[name]->timed_sample().prepare_bounds(promise);
        }
    }
    return made;
}

}  // namespace

std::unique_ptr<Expectation> make_expectation(const Job& job, const Trial& trial) {
    const Noise noise = Noise(job.settings.seed).stream(trial.name);
    Tensors inputs = job.settings.inputs ? read_inputs(*job.settings.inputs, job.problem)
                                         : job.problem.operation->make_inputs(job.problem, trial, noise);
    // A kernel's time on the user's own data may depend on where its signs fall.
    return std::make_unique<Expectation>(
        job.problem, trial, std::move(inputs), noise.stream("sample"),
        job.settings.inputs ? VariationKind::kept_signs : VariationKind::borrowed_signs);
}

void LookAhead::announce(std::vector<Job> jobs) {
    const bool is_alone = device_.workers() == 1;
    // Where kernels can end the worker too, a crash in a background compiler would be blamed on them.
    const bool compiles_now = is_alone || device_.device().is_cpu();
    std::deque<Upcoming> upcoming;
    std::vector<ApiPlan> to_compile_now;
    std::set<Api> apis;
    for (Job& job : jobs) {
        Upcoming& next = upcoming.emplace_back(encode(job));
        std::vector<ApiPlan>& plans = compiles_now ? to_compile_now : next.uncompiled;
        WantedTrials wanted;
        for (const Kernel* kernel : job.kernels) {
            const DeviceInfo& info = device_.adapter(kernel->api).info;
            Planned plan = plan_within_limits(*kernel, job.problem, info);
            if (!plan) continue;
            for (const Trial& trial : job.problem.operation->trials(job.problem, plan->promise))
                wanted.try_emplace(trial.name, trial).first->second.promises.insert(plan->promise);
            plans.push_back({kernel->api, rig_programs(job.problem, *plan, job.settings.method, info)});
            plans.push_back({kernel->api, std::move(*plan)});
            apis.insert(kernel->api);
        }
        next.share = share_of_trials(job, wanted.size());
        // A device that is the CPU would be timed against this work.
        if (job.settings.inputs || (job.settings.method.timed && device_.device().is_cpu())) continue;
        next.work = std::packaged_task<Expectations()>(
            std::bind_front(compute_references, std::move(job), std::move(wanted)));
        next.references = next.work.get_future();
    }
    {
        const std::scoped_lock lock(mutex_);
        // A list is announced again when another worker takes part of it over.
        for (Upcoming& next : upcoming) {
            const auto begun = std::ranges::find(upcoming_, next.message, &Upcoming::message);
            if (begun != upcoming_.end()) next = std::exchange(*begun, {});
        }
        upcoming_ = std::move(upcoming);
        share_of_current_job_ = 0;
        backends_.clear();
    }
    changed_.notify_all();
    // Each uses all cores, but not all the time.
    while (std::ssize(reference_threads_) < (is_alone && thread_count() >= 8 ? 2 : 1))
        reference_threads_.emplace_back([this](const std::stop_token& stop) { compute_until(stop); });
    if (compiles_now) {
        device_.precompile(to_compile_now);
        return;
    }

    std::map<Api, Backend*> backends;
    for (const Api api : apis) backends[api] = &device_.backend(api);
    {
        const std::scoped_lock lock(mutex_);
        backends_ = std::move(backends);
    }
    changed_.notify_all();
    while (std::ssize(compiler_threads_) < jobs_compiled_at_once)
        compiler_threads_.emplace_back([this](const std::stop_token& stop) { compile_until(stop); });
}

Expectations LookAhead::take(const Job& job) {
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find(upcoming_, encode(job), &Upcoming::message);
    // Another job, such as one that shrinks a failure, may come between those that were announced.
    if (found == upcoming_.end()) return {};
    Upcoming current = std::move(*found);
    upcoming_.erase(upcoming_.begin(), std::next(found));
    const bool is_started = current.references.valid() && !current.work.valid();
    share_of_current_job_ = is_started ? current.share : share_of_trials(job, 1);
    lock.unlock();
    changed_.notify_all();
    if (!is_started) return {};
    device_.tell(reply::Computing{});
    const PhaseTimer timer(device_.shared_phases().reference);
    return current.references.get();
}

LookAhead::Upcoming* LookAhead::next_to_compute() {
    const double workers = device_.workers();
    double share = share_of_current_job_;
    for (Upcoming& next : upcoming_) {
        share += next.share;
        // Workers that share a device may take twice one worker's share between them.
        const double limit = &next == &upcoming_.front() ? share_for_next_job : share_for_later_jobs;
        if (share > limit * std::min(2 / workers, 1.0)) break;
        if (next.work.valid()) return &next;
    }
    return nullptr;
}

void LookAhead::compute_until(const std::stop_token& stop) {
    yield_to_other_threads(niceness_of_references);
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return next_to_compute() != nullptr; }) &&
           !stop.stop_requested()) {
        {
            auto work = std::move(next_to_compute()->work);
            lock.unlock();
            changed_.notify_all();
            work();
        }
        lock.lock();
    }
}

LookAhead::Upcoming* LookAhead::next_to_compile() {
    if (backends_.empty()) return nullptr;
    int lead = 0;
    for (Upcoming& next : upcoming_ | std::views::take(jobs_compiled_ahead)) {
        if (next.work.valid() && ++lead > jobs_compiled_before_references) break;
        if (!next.uncompiled.empty()) return &next;
    }
    return nullptr;
}

void LookAhead::compile_until(const std::stop_token& stop) {
    yield_to_other_threads(niceness_of_compilers);
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return next_to_compile() != nullptr; }) &&
           !stop.stop_requested()) {
        const std::vector<ApiPlan> plans = std::exchange(next_to_compile()->uncompiled, {});
        const std::map<Api, Backend*> backends = backends_;
        lock.unlock();
        compile_plans(plans, [&](Api api) -> Backend& { return *backends.at(api); });
        lock.lock();
    }
}

}  // namespace nnbench
