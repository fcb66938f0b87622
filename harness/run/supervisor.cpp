#include "harness/run/supervisor.hpp"

#include <algorithm>

#include "harness/core/error.hpp"
#include "harness/verify/expectation.hpp"

namespace nnbench {
namespace {

/// Opening a device and compiling are not what a short --timeout is meant to cut off.
constexpr WorkerProcess::Seconds least_time_to_prepare{300};

std::string first_line(const std::string& text) {
    constexpr std::size_t longest = 400;
    std::string line = text.substr(0, longest);
    std::ranges::replace(line, '\n', ' ');
    return line;
}

}  // namespace

Supervisor::Supervisor(const Device& device, const WorkerOptions& options)
    : device_(device), arguments_{device.name}, timeout_(options.timeout_seconds) {
    arguments_.insert(arguments_.end(), options.manifests.begin(), options.manifests.end());
}

std::optional<Supervisor::Mishap> Supervisor::carry_out(const Order& order,
                                                        const std::function<void(News)>& on_news) {
    if (!worker_) {
        worker_.emplace(arguments_);
        is_looking_ahead_ = false;
    }
    is_looking_ahead_ = is_looking_ahead_ || std::holds_alternative<Outlook>(order);
    worker_->send(order);
    std::string running;
    std::optional<WorkerProcess::Seconds> limit = std::max(timeout_, least_time_to_prepare);
    for (;;) {
        auto item = worker_->receive(limit);
        if (!item || std::holds_alternative<news::Failed>(*item)) {
            worker_.reset();
            return Mishap{
                item ? Breakdown{.cause = first_line(std::get<news::Failed>(*item).cause)} : item.error(),
                running};
        }
        if (std::holds_alternative<news::Done>(*item)) return std::nullopt;
        if (const auto* refused = std::get_if<news::Refused>(&*item)) {
            retire_worker();
            throw RequestError(refused->cause);
        }

        const auto* progress = std::get_if<news::Running>(&*item);
        running = progress != nullptr ? progress->kernel : "";
        limit = running.empty() ? std::max(timeout_, least_time_to_prepare) : timeout_;
        if (std::holds_alternative<news::Computing>(*item)) limit.reset();
        on_news(std::move(*item));
    }
}

void Supervisor::run(Job job, const std::function<void(Result)>& on_result) {
    bool wrote_out_of_range = false;
    const auto finish = [&](Result result) {
        std::erase_if(job.kernels, [&](const Kernel* kernel) { return kernel->name == result.kernel; });
        wrote_out_of_range = wrote_out_of_range || (result.failure && result.failure->check == check::memory);
        on_result(std::move(result));
    };
    while (!job.kernels.empty()) {
        const auto mishap = carry_out(job, [&](News item) {
            if (auto* result = std::get_if<Result>(&item)) finish(std::move(*result));
        });
        if (job.kernels.empty()) break;
        if (!mishap) throw std::logic_error("an operation gave no real-valued trial for " + job.problem.id());

        // The next case's references may be what ran out of memory. A new worker computes none.
        if (mishap->breakdown.was_killed && is_looking_ahead_) continue;

        const auto running = std::ranges::find(job.kernels, mishap->kernel, &Kernel::name);
        if (running != job.kernels.end() || job.kernels.size() == 1) {
            const Kernel& culprit = running != job.kernels.end() ? **running : *job.kernels.front();
            finish(blank_result(job.problem, culprit, device_, mishap->breakdown.verdict,
                                mishap->breakdown.cause));
        } else {
            // No kernel was running, so find the one at fault by taking them one at a time.
            for (const Kernel* kernel : std::vector(job.kernels))
                run({job.problem, {kernel}, job.settings}, finish);
        }
    }
    // On a CPU device a stray write may have hit the worker's own memory.
    if (wrote_out_of_range && device_.is_cpu()) retire_worker();
}

std::vector<Result> Supervisor::run(Job job) {
    std::vector<Result> results;
    run(std::move(job), [&](Result result) { results.push_back(std::move(result)); });
    return results;
}

void Supervisor::announce(std::vector<Job> jobs) {
    std::erase_if(jobs, [](const Job& job) { return job.kernels.empty(); });
    if (!jobs.empty()) carry_out(Outlook{std::move(jobs)}, [](const News&) {});
}

std::expected<Limits, Breakdown> Supervisor::measure_limits(Api api, const Method& method) {
    Limits limits;
    const auto mishap = carry_out(LimitsOrder{api, method}, [&](News item) {
        if (const auto* measured = std::get_if<Limits>(&item)) limits = *measured;
    });
    if (mishap) return std::unexpected(mishap->breakdown);
    return limits;
}

}  // namespace nnbench
