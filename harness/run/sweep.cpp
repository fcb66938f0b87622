#include "harness/run/sweep.hpp"

#include <algorithm>
#include <future>
#include <ranges>

#include <fmt/format.h>

#include "harness/core/parallel.hpp"
#include "harness/run/versus.hpp"

namespace nnbench {
namespace {

/// Compiled together. Enough that one slow program does not leave the other cores idle.
constexpr int cases_for_each_core = 5;

DeviceRecord record_of(const Device& device) {
    DeviceRecord record{
        .name = device.name, .uuid = device.adapters.front().info.uuid, .is_cpu = device.is_cpu()};
    for (const Adapter& adapter : device.adapters)
        record.drivers[std::string(to_string(adapter.info.api))] = adapter.info.driver;
    return record;
}

}  // namespace

void ScheduleRunner::run(std::span<const Schedule> schedules) {
    for (const Schedule& schedule : schedules) {
        set_.devices.push_back(record_of(*schedule.device));
        total_ += schedule.cases.size();
    }
    journal_.record(set_);

    std::vector<std::future<void>> devices;
    devices.reserve(schedules.size());
    for (std::size_t index = 0; index < schedules.size(); ++index) {
        devices.push_back(std::async(std::launch::async, [this, schedules, index] {
            try {
                run_schedule(schedules[index], set_.devices[index]);
            } catch (...) {
                const std::scoped_lock lock(mutex_);
                is_abandoned_ = true;
                throw;
            }
        }));
    }
    for (auto& device : devices) device.get();
}

void ScheduleRunner::run_schedule(const Schedule& schedule, DeviceRecord& record) {
    Supervisor supervisor(*schedule.device, request_.worker);
    Reproducer reproducer(request_.reproduction, request_.worker, supervisor);
    if (request_.settings.method.timed) measure_limits(schedule, supervisor, record);
    {
        const std::scoped_lock lock(mutex_);
        on_event_(event::DeviceOpened{record});
    }
    for (const auto batch : schedule.cases | std::views::chunk(cases_for_each_core * thread_count())) {
        announce(batch, supervisor);
        for (const ScheduledCase& scheduled : batch) {
            {
                const std::scoped_lock lock(mutex_);
                if (is_abandoned_) return;
                on_event_(event::Progress{++started_, total_, scheduled.problem->id()});
            }
            run_scheduled(scheduled, supervisor, reproducer, record);
        }
    }
}

Job ScheduleRunner::job_of(const ScheduledCase& scheduled) const {
    return {*scheduled.problem, scheduled.kernels, request_.settings};
}

void ScheduleRunner::announce(std::span<const ScheduledCase> batch, Supervisor& supervisor) {
    {
        const std::scoped_lock lock(mutex_);
        if (is_abandoned_) return;
        if (batch.size() > 1)
            on_event_(
                event::Progress{started_ + 1, total_, fmt::format("compiling for {} cases", batch.size())});
    }
    std::vector<Job> jobs;
    for (const ScheduledCase& scheduled : batch)
        EarlierForms::add_to(jobs.emplace_back(job_of(scheduled)), scheduled.unsupported_kernels,
                             supervisor.device());
    supervisor.announce(std::move(jobs));
}

void ScheduleRunner::measure_limits(const Schedule& schedule, Supervisor& supervisor, DeviceRecord& record) {
    // Every API is measured, so that the roofline does not depend on which kernels were chosen.
    for (const Adapter& adapter : schedule.device->adapters) {
        // The probes are GPU programs.
        if (adapter.info.api == Api::host) continue;
        const auto limits = supervisor.measure_limits(adapter.info.api, request_.settings.method);
        const std::string api(to_string(adapter.info.api));
        const std::scoped_lock lock(mutex_);
        if (limits) {
            record.limits[api] = *limits;
        } else {
            on_event_(event::Notice{
                fmt::format("could not measure the limits through {}: {}", api, limits.error().cause)});
        }
    }
}

std::size_t ScheduleRunner::store(Result result) {
    const std::scoped_lock lock(mutex_);
    set_.results.push_back(std::move(result));
    journal_.record(set_);
    return set_.results.size() - 1;
}

void ScheduleRunner::run_scheduled(const ScheduledCase& scheduled, Supervisor& supervisor,
                                   Reproducer& reproducer, const DeviceRecord& record) {
    Job job = job_of(scheduled);
    EarlierForms earlier_forms =
        EarlierForms::add_to(job, scheduled.unsupported_kernels, supervisor.device());
    std::vector<Result> results;
    std::vector<std::size_t> places;
    const auto keep = [&](Result result) {
        if (earlier_forms.absorb(result)) return;
        if (result.profile) reproducer.complete_profile(result, job);
        // A worker is not told why a case was chosen.
        result.problem = record_without(job.problem, result.omits);
        places.push_back(store(result));
        results.push_back(std::move(result));
    };
    supervisor.run(job, keep);
    std::ranges::for_each(scheduled.unsupported, keep);

    // A failure is stored before it is shrunk, so that a kill during the search does not lose it.
    for (std::size_t index = 0; index < results.size(); ++index) {
        if (results[index].verdict == Verdict::pass || results[index].verdict == Verdict::unsupported)
            continue;
        reproducer.complete(results[index], job);
        const std::scoped_lock lock(mutex_);
        set_.results[places[index]] = results[index];
    }
    const std::scoped_lock lock(mutex_);
    on_event_(event::CaseFinished{results, record});
}

}  // namespace nnbench
