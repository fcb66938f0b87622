#include "harness/run/case_runner.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include "harness/verify/crash.hpp"
#include "harness/verify/examination.hpp"
#include "harness/verify/phase_timer.hpp"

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
            const PhaseTimer timer(device_.shared_phases().search);
            device_.start_running(kernel.name);
            try {
                plan = Planned(plan->search(backend));
            } catch (const FunctionError& error) {
                // This throws if the cause is a lost device, which only a new worker mends.
                backend.run({});
                Result crashed = blank_result(job_.problem, kernel, device_.device());
                record_crash(crashed, error);
                device_.tell(crashed);
                return;
            }
        }
        Result blank = blank_result(job_.problem, kernel, device_.device(), Verdict::unsupported,
                                    plan ? "" : plan.error());
        if (plan) {
            examinations_.emplace_back(
                kernel, std::move(*plan), std::move(blank), [this] { device_.heartbeat(); },
                job_.settings.dump);
            examinations_.back().charge(std::exchange(device_.shared_phases(), {}));
        } else {
            device_.tell(blank);
        }
    }

    void precompile() {
        std::vector<ApiPlan> plans;
        for (const Examination& examination : examinations_) {
            const Api api = examination.kernel().api;
            plans.push_back({api, rig_programs(job_.problem, examination.plan(), job_.settings.method,
                                               device_.backend(api).info())});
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

    Arena& arena(Api api, const Placements& placements) {
        const std::pair key{api, placements};
        if (!arenas_.contains(key)) {
            Backend& backend = device_.backend(api);
            const DeviceInfo& info = backend.info();
            const PhaseTimer timer(device_.shared_phases().check);
            // Several copies of a large case would not fit side by side.
            const double held = job_.problem.bytes() * static_cast<double>(arenas_.size());
            if (held > static_cast<double>(info.memory_bytes) / 8) arenas_.clear();
            arenas_.try_emplace(key, backend, job_.problem, placements, best_readback(job_.problem, info));
        }
        return arenas_.at(key);
    }

    [[nodiscard]] std::unique_ptr<Expectation> expect(const Trial& trial) {
        if (auto ready = ready_.extract(trial.name)) return std::move(ready.mapped());
        device_.tell(reply::Computing{});
        const PhaseTimer timer(device_.shared_phases().reference);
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
            const bool is_done = is_last || examination.has_ended();
            if (is_done) {
                device_.tell(with_paired_ratio(examination, *expectation));
            } else if (examination.has_failed()) {
                device_.tell(reply::Failing{examination.result()});
            }
            return is_done;
        });
        for (auto& [key, used] : arenas_) used.forget_inputs();
    }

    void examine(Examination& examination, Expectation& expectation) {
        const Api api = examination.kernel().api;
        const Method& method = job_.settings.method;
        const bool is_real = expectation.trial().kind == Trial::Kind::real;
        // The host's share of the work comes first, outside the kernel's time limit.
        device_.tell(reply::Computing{});
        examination.prepare(expectation, is_real && method.timed);
        Arena& tensors = arena(api, bindable_placements(examination.plan()));
        examination.charge(std::exchange(device_.shared_phases(), {}));
        device_.start_running(examination.kernel().name);
        if (is_real) {
            examination.finish(tensors, expectation,
                               method.timed ? &device_.stopwatch(api, method) : nullptr);
        } else {
            examination.check(tensors, expectation);
        }
    }

    /// An earlier form comes before its kernel in the job, and leaves its plan here.
    Result with_paired_ratio(const Examination& examination, Expectation& expectation) {
        const Kernel& kernel = examination.kernel();
        Result result = examination.result();
        if (!result.timing) return result;
        const auto is_its_owner = [&](const Kernel* other) { return other->earlier_form.get() == &kernel; };
        if (std::ranges::any_of(job_.kernels, is_its_owner)) earlier_plans_[&kernel] = examination.plan();
        const auto earlier = earlier_plans_.find(kernel.earlier_form.get());
        if (earlier == earlier_plans_.end()) return result;

        const Api earlier_api = earlier->first->api;
        const Placements earlier_placements = bindable_placements(earlier->second);
        arena(earlier_api, earlier_placements);
        Arena& own = arena(kernel.api, bindable_placements(examination.plan()));
        // The two may need arenas that do not fit side by side.
        if (!arenas_.contains({earlier_api, earlier_placements})) return result;
        Rig earlier_rig(arena(earlier_api, earlier_placements), earlier->second);
        const Method& method = job_.settings.method;
        result.versus = {.ratio = Rig(own, examination.plan())
                                      .time_against(earlier_rig, device_.stopwatch(earlier_api, method),
                                                    device_.stopwatch(kernel.api, method), expectation)};
        return result;
    }

    const Job& job_;
    OpenDevice& device_;
    Expectations ready_;
    std::list<Examination> examinations_;
    std::map<const Kernel*, Plan> earlier_plans_;
    std::map<std::pair<Api, Placements>, Arena> arenas_;
};

}  // namespace

void run_case(const Job& job, OpenDevice& device, Expectations ready) {
    CaseRunner(job, device, std::move(ready)).run();
}

}  // namespace nnbench
