#include "harness/run/look_ahead.hpp"

#include <unistd.h>

#include "harness/run/schedule.hpp"
#include "harness/verify/dump.hpp"

namespace nnbench {
namespace {

/// Two cases' tensors together may take this much of the host's memory.
constexpr double most_host_share = 1.0 / 3;

/// Of the host's memory, with so many trials in it at once.
double share_of_trials(const Job& job, std::size_t trials) {
    const std::size_t timed_samples = job.settings.method.timed ? 1 : 0;
    return host_share(job.problem) * static_cast<double>(trials + timed_samples);
}

Expectations compute_references(const Job& job, const WantedTrials& wanted) {
    // On Linux this lowers only this thread and those it starts, so the case on the device is served first.
    [[maybe_unused]] const int niceness = nice(10);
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
    return std::make_unique<Expectation>(job.problem, trial, std::move(inputs), noise.stream("sample"),
                                         job.settings.inputs ? Signs::kept : Signs::borrowed);
}

void LookAhead::announce(std::vector<Job> jobs) {
    references_ = {};
    upcoming_.clear();
    std::vector<ApiPlan> plans;
    for (Job& job : jobs) {
        WantedTrials wanted;
        for (const Kernel* kernel : job.kernels) {
            Planned plan = plan_within_limits(*kernel, job.problem, device_.backend(kernel->api).info());
            if (!plan) continue;
            for (const Trial& trial : job.problem.operation->trials(job.problem, plan->promise))
                wanted.try_emplace(trial.name, trial).first->second.promises.insert(plan->promise);
            plans.push_back({kernel->api, std::move(*plan)});
        }
        upcoming_.push_back({std::move(job), std::move(wanted)});
    }
    start_references(0);
    device_.precompile(plans);
}

Expectations LookAhead::take(const Job& job) {
    // Another job, such as one that shrinks a failure, may come between those that were announced.
    if (upcoming_.empty() || encode(upcoming_.front().job) != encode(job)) return {};
    upcoming_.pop_front();
    device_.tell(reply::Computing{});
    Expectations ready = references_.valid() ? references_.get() : Expectations{};
    start_references(share_of_trials(job, std::max<std::size_t>(ready.size(), 1)));
    return ready;
}

void LookAhead::start_references(double host_share_in_use) {
    if (upcoming_.empty()) return;
    const auto& [job, wanted] = upcoming_.front();
    // A device that is the CPU would be timed against this work.
    if (job.settings.inputs || (job.settings.method.timed && device_.device().is_cpu())) return;
    if (host_share_in_use + share_of_trials(job, wanted.size()) > most_host_share) return;
    references_ = std::async(std::launch::async, compute_references, job, wanted);
}

}  // namespace nnbench
