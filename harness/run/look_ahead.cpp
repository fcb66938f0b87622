#include "harness/run/look_ahead.hpp"

#include <set>

#include <unistd.h>

#include "harness/run/schedule.hpp"
#include "harness/verify/dump.hpp"

namespace nnbench {
namespace {

/// Two cases' tensors together may take this much of the host's memory.
constexpr double most_host_share = 1.0 / 3;

struct ApiPlan {
    Api api;
    Plan plan;
};

std::vector<ApiPlan> plans_of(const Job& job, OpenDevice& device) {
    std::vector<ApiPlan> plans;
    for (const Kernel* kernel : job.kernels) {
        if (Planned plan = plan_within_limits(*kernel, job.problem, device.backend(kernel->api).info()))
            plans.push_back({kernel->api, std::move(*plan)});
    }
    return plans;
}

struct WantedTrial {
    Trial trial;
    std::set<Promise> promises;
};

Expectations compute_references(const Job& job, const std::map<std::string, WantedTrial>& wanted) {
    // On Linux this lowers only this thread and those it starts, so the case on the device is served first.
    [[maybe_unused]] const int niceness = nice(10);
    Expectations made;
    for (const auto& [name, each] : wanted) {
        made[name] = make_expectation(job, each.trial);
        for (const Promise& promise : each.promises) made[name]->prepare_bounds(promise);
    }
    return made;
}

}  // namespace

std::unique_ptr<Expectation> make_expectation(const Job& job, const Trial& trial) {
    const Noise noise = Noise(job.settings.seed).stream(trial.name);
    Tensors inputs = job.settings.inputs ? read_inputs(*job.settings.inputs, job.problem)
                                         : job.problem.operation->make_inputs(job.problem, trial, noise);
    return std::make_unique<Expectation>(job.problem, trial, std::move(inputs), noise.stream("sample"));
}

void LookAhead::announce(std::vector<Job> jobs) {
    references_ = {};
    upcoming_.assign(std::make_move_iterator(jobs.begin()), std::make_move_iterator(jobs.end()));
    start_references(0);
    compile();
}

Expectations LookAhead::take(const Job& job) {
    // Another job, such as one that shrinks a failure, may come between those that were announced.
    if (upcoming_.empty() || encode(upcoming_.front()) != encode(job)) return {};
    upcoming_.pop_front();
    device_.tell(news::Computing{});
    Expectations ready = references_.valid() ? references_.get() : Expectations{};
    start_references(host_share(job.problem) * static_cast<double>(std::max<std::size_t>(ready.size(), 1)));
    return ready;
}

void LookAhead::compile() {
    std::vector<ApiPlan> plans;
    for (const Job& job : upcoming_) std::ranges::move(plans_of(job, device_), std::back_inserter(plans));
    std::map<Api, std::vector<const Launch*>> launches;
    for (const auto& [api, plan] : plans)
        std::ranges::copy(launches_of(plan), std::back_inserter(launches[api]));
    device_.precompile(launches);
}

void LookAhead::start_references(double host_share_in_use) {
    if (upcoming_.empty()) return;
    const Job& job = upcoming_.front();
    // A device that is the CPU would be timed against this work.
    if (job.settings.inputs || (job.settings.method.timed && device_.device().is_cpu())) return;
    std::map<std::string, WantedTrial> wanted;
    for (const auto& [api, plan] : plans_of(job, device_)) {
        for (const Trial& trial : job.problem.operation->trials(job.problem, plan.promise))
            wanted.try_emplace(trial.name, trial).first->second.promises.insert(plan.promise);
    }
    if (host_share_in_use + host_share(job.problem) * static_cast<double>(wanted.size()) > most_host_share)
        return;
    references_ = std::async(std::launch::async, compute_references, job, std::move(wanted));
}

}  // namespace nnbench
