#pragma once

#include "harness/run/events.hpp"
#include "harness/run/request.hpp"
#include "harness/run/schedule.hpp"

namespace nnbench {

/// The devices, cases and kernels that a request asks for. Making it throws RequestError for all that
/// can be known before a kernel runs.
class Workload {
public:
    Workload(const RunRequest& request, Registry registry, const EventHandler& on_event,
             std::span<const Result> baseline = {});
    // The schedules point at the devices, the kernels and the cases.
    Workload(const Workload&) = delete;
    Workload& operator=(const Workload&) = delete;

    /// With the request's own kernels.
    [[nodiscard]] const Registry& registry() const { return registry_; }
    [[nodiscard]] const std::vector<Demand>& kernel_files() const { return kernel_files_; }
    [[nodiscard]] std::span<const Schedule> schedules() const { return schedules_; }
    [[nodiscard]] const std::optional<Shard>& shard() const { return shard_; }
    /// The cases that fall to the other shards.
    [[nodiscard]] std::span<const SelectedCase> other_cases() const { return other_cases_; }
    [[nodiscard]] const std::vector<SkippedRows>& skipped() const { return skipped_; }
    [[nodiscard]] const std::vector<UntriedHazards>& untried_hazards() const { return untried_hazards_; }

private:
    void keep_shard(Shard shard);

    Registry registry_;
    std::vector<Demand> kernel_files_;
    Machine machine_;
    std::optional<Shard> shard_;
    std::vector<SelectedCase> cases_;
    std::vector<SelectedCase> other_cases_;
    std::vector<SkippedRows> skipped_;
    std::vector<UntriedHazards> untried_hazards_;
    std::vector<Schedule> schedules_;
};

}  // namespace nnbench
