#include "harness/run/device_sweep.hpp"

#include <algorithm>
#include <functional>
#include <future>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/parallel.hpp"
#include "harness/run/device_lock.hpp"
#include "harness/run/versus.hpp"

namespace nnbench {
namespace {

/// Compiled together. Enough that one slow program does not leave the other cores idle.
constexpr std::size_t cases_for_each_core = 5;

/// Results take much the same time, which is the unit, and setting a case up that of about two.
CaseCost cost_of(const ScheduledCase& scheduled) {
    constexpr double bytes_a_unit = 25e6;
    constexpr double flops_a_unit = 10e9;
    if (scheduled.kernels.empty()) return {};
    const Case& problem = *scheduled.problem;
    return {static_cast<double>(scheduled.kernels.size() + 2),
            problem.bytes() / bytes_a_unit + std::min(problem.flops, max_fully_checked_flops) / flops_a_unit};
}

/// Too short to matter beside the time limit.
std::chrono::milliseconds report_delay_for(double timeout_seconds) {
    return std::chrono::floor<std::chrono::milliseconds>(
        std::chrono::duration<double>(timeout_seconds / 100));
}

std::vector<CaseCost> costs_of(const Schedule& schedule) {
    std::vector<CaseCost> costs(schedule.cases.size());
    std::ranges::transform(schedule.cases, costs.begin(), cost_of);
    return costs;
}

}  // namespace

DeviceSweep::DeviceSweep(const RunRequest& request, const Schedule& schedule, std::size_t number, int workers,
                         RunLog& log)
    : request_(request),
      schedule_(schedule),
      number_(number),
      workers_(workers),
      log_(log),
      reproducer_(request.reproduction, request.worker, *schedule.device),
      all_finished_(workers),
      queue_(costs_of(schedule), workers) {}

void DeviceSweep::run() {
    WorkerOptions options = request_.worker;
    std::optional<DeviceLockFile> lock_file;
    if (workers_ > 1)
        options.sharing = {workers_, lock_file.emplace().path(), report_delay_for(options.timeout_seconds)};
    if (workers_ > 1 && request_.settings.method.timed && schedule_.device->is_cpu())
        log_.report_notice(
            "the workers compute references on the cores that are timed, so the times are too long");
    std::vector<std::future<void>> threads;
    threads.reserve(workers_);
    for (int worker = 0; worker < workers_; ++worker)
        threads.push_back(std::async(std::launch::async, [&, worker] { run_worker(worker, options); }));
    for (const auto& thread : threads) thread.wait();
    // A run that was cut short leaves gaps.
    for (const auto& [index, results] : unreported_) log_.report_case(number_, results);
    for (auto& thread : threads) thread.get();
}

void DeviceSweep::run_worker(int worker, const WorkerOptions& options) {
    Supervisor supervisor(*schedule_.device, options, std::bind_front(&RunLog::report_notice, &log_));
    Places places;
    try {
        places = run_batches(worker, supervisor);
    } catch (...) {
        log_.abandon();
        all_finished_.count_down();
        throw;
    }
    // Closing the device would disturb another's timing.
    all_finished_.arrive_and_wait();
    supervisor.stop_worker();
    // Any of its cases may have done the damage.
    log_.store_lost_worker(places, supervisor.take_lost_worker());
}

DeviceSweep::Places DeviceSweep::run_batches(int worker, Supervisor& supervisor) {
    if (workers_ == 1) open_device(supervisor);
    const auto with_queue = [&](const auto& call, const auto&... arguments) {
        const std::scoped_lock lock(mutex_);
        return std::invoke(call, queue_, worker, arguments...);
    };
    Places places;
    for (bool has_opened = false; !log_.is_abandoned();) {
        const auto batch = with_queue(&CaseQueue::next_batch, cases_for_each_core * thread_count());
        if (batch.empty()) break;
        has_opened = announce(batch, supervisor) || has_opened;
        // The device may admit only one process, or have no memory for another.
        if (!has_opened && with_queue(&CaseQueue::hand_over)) break;
        open_device(supervisor);
        for (std::span rest(batch); !rest.empty() && !log_.is_abandoned(); rest = rest.subspan(1)) {
            if (!with_queue(&CaseQueue::start_first, rest)) break;
            std::ranges::copy(run_scheduled(rest.front(), supervisor), std::back_inserter(places));
        }
    }
    return places;
}

Job DeviceSweep::job_of(const ScheduledCase& scheduled) const {
    return {*scheduled.problem, scheduled.kernels, request_.settings};
}

bool DeviceSweep::announce(std::span<const std::size_t> batch, Supervisor& supervisor) {
    // Workers that share a device compile in the background.
    if (workers_ == 1 && batch.size() > 1)
        log_.report_wait(fmt::format("compiling for {} cases", batch.size()));
    std::vector<Job> jobs;
    for (const std::size_t index : batch) {
        const ScheduledCase& scheduled = schedule_.cases[index];
        EarlierForms::add_to(jobs.emplace_back(job_of(scheduled)), scheduled.unsupported_kernels,
                             supervisor.device());
    }
    return supervisor.announce(std::move(jobs));
}

void DeviceSweep::measure_limits(Supervisor& supervisor) {
    bool has_limits = false;
    bool has_failed = false;
    // Every API is measured, so that the roofline does not depend on which kernels were chosen.
    for (const Adapter& adapter : schedule_.device->adapters) {
        // The probes are GPU programs.
        if (adapter.info.api == Api::host) continue;
        const auto limits = supervisor.measure_limits(adapter.info.api, request_.settings.method);
        const std::string api(to_string(adapter.info.api));
        (limits ? has_limits : has_failed) = true;
        if (limits) {
            log_.store_limits(number_, api, *limits);
        } else {
            log_.report_notice(
                fmt::format("could not measure the limits through {}: {}", api, limits.error().cause));
        }
    }
    // An impossible rate would go unseen.
    if (has_failed && !has_limits)
        throw RequestError(
            fmt::format("no time on {} can be trusted without its limits; --verify-only needs none",
                        schedule_.device->name));
}

void DeviceSweep::open_device(Supervisor& supervisor) {
    if (is_opening_.test_and_set()) return;
    if (request_.settings.method.timed) measure_limits(supervisor);
    log_.report_device(number_);
    const std::scoped_lock lock(mutex_);
    is_open_ = true;
    report_in_order();
}

DeviceSweep::Places DeviceSweep::run_scheduled(std::size_t index, Supervisor& supervisor) {
    const ScheduledCase& scheduled = schedule_.cases[index];
    log_.report_start(scheduled.problem->id());
    Job job = job_of(scheduled);
    EarlierForms earlier_forms =
        EarlierForms::add_to(job, scheduled.unsupported_kernels, supervisor.device());
    std::vector<Result> results;
    Places places;
    const auto keep = [&](Result result) {
        if (earlier_forms.absorb(result)) return;
        if (result.profile) reproducer_.complete_profile(result, job);
        // A worker is not told why a case was chosen.
        result.problem = record_without(job.problem, result.omits);
        places.push_back(log_.store(result, number_, index));
        results.push_back(std::move(result));
    };
    supervisor.run(job, keep);
    // Otherwise it would go with the results of shrinking, which are not stored.
    const auto lost = supervisor.take_lost_worker();
    std::ranges::for_each(scheduled.unsupported, keep);

    // A failure is stored before it is shrunk, so that a kill during the search does not lose it.
    for (std::size_t each = 0; each < results.size(); ++each) {
        if (results[each].verdict == Verdict::pass || results[each].verdict == Verdict::unsupported) continue;
        reproducer_.complete(results[each], job, supervisor);
        log_.replace(places[each], results[each]);
    }
    log_.store_lost_worker(places, lost);
    log_.store_lost_worker(places, supervisor.take_lost_worker());
    const std::scoped_lock lock(mutex_);
    unreported_[index] = std::move(results);
    report_in_order();
    return places;
}

void DeviceSweep::report_in_order() {
    if (!is_open_) return;
    while (const auto next = unreported_.extract(next_to_report_)) {
        ++next_to_report_;
        log_.report_case(number_, next.mapped());
    }
}

}  // namespace nnbench
