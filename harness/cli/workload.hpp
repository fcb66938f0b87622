#pragma once

#include "harness/cli/options.hpp"

namespace nnbench {

/// The devices, cases and kernels that a command line asks for. Making it throws RequestError for all that
/// can be known before a kernel runs.
class Workload {
public:
    Workload(const Options& options, const Registry& registry);
    // The schedules point at the devices and the cases.
    Workload(const Workload&) = delete;
    Workload& operator=(const Workload&) = delete;

    [[nodiscard]] std::span<const Schedule> schedules() const { return schedules_; }

private:
    Machine machine_;
    std::vector<SelectedCase> cases_;
    std::vector<Schedule> schedules_;
};

}  // namespace nnbench
