#include "harness/run/case_runner.hpp"

#include <algorithm>
#include <list>

#include "harness/verify/examination.hpp"

namespace nnbench {
namespace {

class CaseRunner {
public:
    CaseRunner(const Job& job, OpenDevice& device, Expectations ready)
        : job_(job), device_(device), ready_(std::move(ready)) {}

    void run() {
        for (const Kernel* kernel : job_.kernels) enrol(*kernel);
        precompile();
        for (const Trial& trial : all_trials()) run_trial(trial);
    }

private:
    void enrol(const Kernel& kernel) {
        Backend& backend = device_.backend(kernel.api);
        device_.tell(reply::Computing{});
        Planned plan = plan_within_limits(kernel, job_.problem, backend.info());
        if (plan && plan->search) {
            device_.start_running(kernel.name);
            plan = Planned(plan->search(backend));
        }
        Result blank = blank_result(job_.problem, kernel, device_.device(), Verdict::unsupported,
                                    plan ? "" : plan.error());
        if (plan) {
            examinations_.emplace_back(
                kernel, std::move(*plan), std::move(blank), [this] { device_.heartbeat(); },
                job_.settings.dump);
        } else {
            device_.tell(blank);
        }
    }

    void precompile() {
        std::vector<ApiPlan> plans;
        for (const Examination& examination : examinations_) {
            const Api api = examination.kernel().api;
            if (!std::ranges::contains(plans, api, &ApiPlan::api))
                plans.push_back({api, rig_programs(job_.settings.method, device_.backend(api).info())});
            plans.push_back({api, examination.plan()});
        }
        device_.precompile(plans);
    }

    [[nodiscard]] std::vector<Trial> trials_of(const Examination& examination) const {
        if (job_.settings.inputs) return {{"your inputs", Trial::Kind::real}};
        return job_.problem.operation->trials(job_.problem, examination.plan().promise);
    }

    /// The real-valued ones come last, since they end in timing.
    [[nodiscard]] std::vector<Trial> all_trials() const {
        std::vector<Trial> trials;
        for (const Examination& examination : examinations_) {
            for (Trial& trial : trials_of(examination)) {
                if (!std::ranges::contains(trials, trial.name, &Trial::name))
                    trials.push_back(std::move(trial));
            }
        }
        std::ranges::stable_sort(trials, {}, &Trial::kind);
        return trials;
    }

    Arena& arena(Api api) {
        if (!arenas_.contains(api)) {
            Backend& backend = device_.backend(api);
            // Two backends' copies of a large case would not fit side by side.
            if (job_.problem.bytes() > static_cast<double>(backend.info().memory_bytes) / 8) arenas_.clear();
            arenas_.try_emplace(api, backend, job_.problem);
        }
        return arenas_.at(api);
    }

    [[nodiscard]] std::unique_ptr<Expectation> expect(const Trial& trial) {
        if (auto ready = ready_.extract(trial.name)) return std::move(ready.mapped());
        device_.tell(reply::Computing{});
        return make_expectation(job_, trial);
    }

    void run_trial(const Trial& trial) {
        const bool is_last = trial.kind == Trial::Kind::real;
        std::unique_ptr<Expectation> expectation;
        std::erase_if(examinations_, [&](Examination& examination) {
            if (!std::ranges::contains(trials_of(examination), trial.name, &Trial::name)) return false;
            if (examination.has_failed() && !is_last) return false;
            if (!expectation) expectation = expect(trial);
            examine(examination, *expectation);
            if (is_last) device_.tell(examination.result());
            return is_last;
        });
        for (auto& [api, used] : arenas_) used.forget_inputs();
    }

    void examine(Examination& examination, Expectation& expectation) {
        const Api api = examination.kernel().api;
        const Method& method = job_.settings.method;
        const bool is_real = expectation.trial().kind == Trial::Kind::real;
        // The host's share of the work comes first, outside the kernel's time limit.
        device_.tell(reply::Computing{});
        examination.prepare(expectation);
        if (is_real && method.timed && !examination.has_failed())
            expectation.timed_sample().prepare_bounds(examination.plan().promise);
        Arena& tensors = arena(api);
        device_.start_running(examination.kernel().name);
        if (is_real) {
            examination.finish(tensors, expectation,
                               method.timed ? &device_.stopwatch(api, method) : nullptr);
        } else {
            examination.check(tensors, expectation);
        }
    }

    const Job& job_;
    OpenDevice& device_;
    Expectations ready_;
    std::list<Examination> examinations_;
    std::map<Api, Arena> arenas_;
};

}  // namespace

void run_case(const Job& job, OpenDevice& device, Expectations ready) {
    CaseRunner(job, device, std::move(ready)).run();
}

}  // namespace nnbench
