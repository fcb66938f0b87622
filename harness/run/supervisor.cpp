#include "harness/run/supervisor.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/run/interrupt.hpp"
#include "harness/verify/expectation.hpp"

namespace nnbench {
namespace {

/// Opening a device and compiling are not what a short --timeout is meant to cut off.
constexpr WorkerProcess::Seconds least_time_to_prepare{300};

/// A function's first call on a case gets so many times the limit, and at least so long.
constexpr double first_call_factor = 10;
constexpr WorkerProcess::Seconds least_time_for_first_call{30};

/// A turn on the device holds several runs, and other workers may have theirs first.
constexpr double wait_factor = 10;

std::string first_line(const std::string& text) {
    constexpr std::size_t longest = 400;
    std::string line = text.substr(0, longest);
    std::ranges::replace(line, '\n', ' ');
    return line;
}

}  // namespace

Supervisor::Supervisor(const Device& device, const WorkerOptions& options, NoticeHandler on_notice)
    : device_(device),
      on_notice_(std::move(on_notice)),
      worker_command_(options.command),
      timeout_(options.timeout_seconds),
      report_delay_(options.sharing.report_delay),
      shares_device_(options.sharing.is_shared()) {
    worker_command_.push_back(device.name);
    std::ranges::move(options.kernels.to_arguments(), std::back_inserter(worker_command_));
    std::ranges::move(options.sharing.to_arguments(), std::back_inserter(worker_command_));
}

std::optional<Supervisor::Aborted> Supervisor::execute(const WorkerCommand& command,
                                                       const std::function<void(Reply)>& on_reply) {
    if (!worker_) {
        worker_.emplace(worker_command_);
        is_looking_ahead_ = has_run_kernels_ = false;
    }
    is_looking_ahead_ = is_looking_ahead_ || std::holds_alternative<PrefetchCommand>(command);
    worker_->send(command);
    std::string running;
    const WorkerProcess::Seconds time_to_prepare = std::max(timeout_, least_time_to_prepare);
    std::optional<WorkerProcess::Seconds> limit = time_to_prepare;
    bool is_waiting = false;
    for (;;) {
        auto item = worker_->receive(limit, report_delay_);
        if (!item || std::holds_alternative<reply::Failed>(*item)) {
            worker_.reset();
            if (!item && item.error().verdict == Verdict::timeout) {
                // A killed worker keeps its turn for as long as the driver keeps its kernel.
                if (is_waiting) throw RequestError("another worker has not released " + device_.name);
                timed_out_.insert(running);
            }
            return Aborted{
                item ? WorkerError{.cause = first_line(std::get<reply::Failed>(*item).cause)} : item.error(),
                running, !item && item.error().verdict == Verdict::crash};
        }
        if (std::holds_alternative<reply::Done>(*item)) return std::nullopt;
        if (const auto* refused = std::get_if<reply::Refused>(&*item)) {
            worker_.reset();
            throw RequestError(refused->cause);
        }

        const auto* progress = std::get_if<reply::Running>(&*item);
        running = progress != nullptr ? progress->kernel : "";
        has_run_kernels_ = has_run_kernels_ || !running.empty();
        limit = running.empty() ? time_to_prepare : timeout_;
        if (progress != nullptr && progress->may_compile && !timed_out_.contains(running))
            limit = std::max(first_call_factor * timeout_, least_time_for_first_call);
        if (std::holds_alternative<reply::Computing>(*item)) limit.reset();
        is_waiting = std::holds_alternative<reply::Waiting>(*item);
        if (is_waiting) limit = wait_factor * time_to_prepare;
        on_reply(std::move(*item));
    }
}

/// A kernel on a GPU cannot end its worker, and only those that share one compile in the background.
bool Supervisor::may_be_compiler(const Aborted& aborted) const {
    return aborted.has_died && shares_device_ && !device_.is_cpu();
}

/// Later cases' references may be what ran out of memory, and their compiler what crashed. A new worker does
/// not look ahead.
bool Supervisor::is_retried(const Aborted& aborted) const {
    return is_looking_ahead_ && (aborted.error.was_killed || may_be_compiler(aborted));
}

LostWorker Supervisor::unexplained(const Aborted& aborted) const {
    return {aborted.error.cause,
            has_run_kernels_ && aborted.has_died && !aborted.error.was_killed && !may_be_compiler(aborted)};
}

void Supervisor::run_singly(const Job& job, const Aborted& aborted,
                            const std::function<void(Result)>& on_result) {
    const LostWorker lost = unexplained(aborted);
    std::vector<Result> results;
    for (const Kernel* kernel : job.kernels)
        std::ranges::move(run({job.problem, {kernel}, job.settings}), std::back_inserter(results));
    const bool has_recurred = std::ranges::contains(results, aborted.error.verdict, &Result::verdict);
    for (Result& result : results) {
        if (!has_recurred) record_end(result.lost_worker, lost);
        on_result(std::move(result));
    }
}

void Supervisor::run(Job job, const std::function<void(Result)>& on_result) {
    if (job.kernels.empty()) return;
    bool wrote_out_of_range = false;
    std::vector<const Kernel*> to_run_uncaptured;
    std::map<std::string, Result> failing;
    std::optional<LostWorker> lost = take_lost_worker();
    const auto finish = [&](Result result) {
        failing.erase(result.kernel);
        record_end(result.lost_worker, lost);
        // A graph lacks what a function does on a stream that it has not joined, so its failure proves
        // nothing.
        const bool is_final = result.verdict != Verdict::fail || result.timing_method != TimingMethod::graph;
        if (!is_final)
            to_run_uncaptured.push_back(*std::ranges::find(job.kernels, result.kernel, &Kernel::name));
        std::erase_if(job.kernels, [&](const Kernel* kernel) { return kernel->name == result.kernel; });
        wrote_out_of_range = wrote_out_of_range || (result.failure && result.failure->check == check::memory);
        if (is_final) on_result(std::move(result));
    };
    while (!job.kernels.empty()) {
        // The worker then frees the case's memory, which is where a damaged heap is likely to show.
        std::optional<Result> last;
        const auto aborted = execute(job, [&](Reply item) {
            if (auto* result = std::get_if<Result>(&item)) {
                if (job.kernels.size() > 1) {
                    finish(std::move(*result));
                } else {
                    last = std::move(*result);
                }
            }
            if (auto* early = std::get_if<reply::Failing>(&item))
                failing[early->result.kernel] = early->result;
        });
        if (last && aborted) record_end(lost, unexplained(*aborted));
        if (last) finish(*std::move(last));
        // A second try could hide a failure that comes only now and then.
        for (auto& [kernel, result] : std::exchange(failing, {})) {
            if (aborted && (kernel != aborted->kernel || is_retried(*aborted))) finish(std::move(result));
        }
        if (job.kernels.empty()) break;
        if (!aborted)
            throw std::logic_error("an operation gave no real-valued trial for " + job.problem.id());

        if (is_retried(*aborted)) {
            record_end(lost, unexplained(*aborted));
            on_notice_(fmt::format("{} is run again, since {}", job.problem.id(), aborted->error.cause));
            continue;
        }

        const auto running = std::ranges::find(job.kernels, aborted->kernel, &Kernel::name);
        if (running != job.kernels.end() || job.kernels.size() == 1) {
            const Kernel& culprit = running != job.kernels.end() ? **running : *job.kernels.front();
            finish(blank_result(job.problem, culprit, device_, aborted->error.verdict, aborted->error.cause));
        } else {
            run_singly(job, *aborted, finish);
        }
    }
    // On a CPU device a stray write may have hit the worker's own memory.
    if (wrote_out_of_range && device_.is_cpu()) stop_worker();
    if (to_run_uncaptured.empty()) return;
    job.kernels = std::move(to_run_uncaptured);
    job.settings.may_capture = false;
    record_end(lost_worker_, lost);
    run(std::move(job), on_result);
}

std::vector<Result> Supervisor::run(Job job) {
    std::vector<Result> results;
    run(std::move(job), [&](Result result) { results.push_back(std::move(result)); });
    return results;
}

bool Supervisor::announce(std::vector<Job> jobs) {
    std::erase_if(jobs, [](const Job& job) { return job.kernels.empty(); });
    if (jobs.empty()) return true;
    const PrefetchCommand command{std::move(jobs)};
    auto aborted = execute(command, [](const Reply&) {});
    // A worker that has not been told takes twice as long. One that was killed may have run out of memory.
    if (aborted && aborted->error.verdict == Verdict::crash && !aborted->error.was_killed) {
        const LostWorker lost = unexplained(*aborted);
        aborted = execute(command, [](const Reply&) {});
        if (!aborted) record_end(lost_worker_, lost);
    }
    return !aborted;
}

void Supervisor::stop_worker() {
    const auto error = worker_ ? worker_->stop() : std::nullopt;
    worker_.reset();
    if (!error) return;
    // A signal to the whole process group is no fault of a kernel's.
    throw_if_interrupted();
    record_end(lost_worker_, unexplained({.error = *error, .has_died = true}));
}

std::optional<LostWorker> Supervisor::take_lost_worker() {
    return std::exchange(lost_worker_, {});
}

std::expected<Limits, WorkerError> Supervisor::measure_limits(Api api, const Method& method) {
    Limits limits;
    const auto measure = [&] {
        return execute(LimitsCommand{api, method}, [&](Reply item) {
            if (const auto* measured = std::get_if<Limits>(&item)) limits = *measured;
        });
    };
    auto aborted = measure();
    // What it did for later cases may have ended it.
    if (aborted && aborted->has_died && is_looking_ahead_) aborted = measure();
    if (aborted) return std::unexpected(aborted->error);
    return limits;
}

}  // namespace nnbench
