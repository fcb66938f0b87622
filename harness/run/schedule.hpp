#pragma once

#include <span>

#include "harness/core/registry.hpp"
#include "harness/run/edge_cases.hpp"
#include "harness/run/job.hpp"
#include "harness/suites/filter.hpp"
#include "harness/suites/selection.hpp"

namespace nnbench {

/// A case on one device: the kernels that will run, and the results of those that will not.
struct ScheduledCase {
    const Case* problem = nullptr;
    std::vector<const Kernel*> kernels;
    std::vector<Result> unsupported;
    std::vector<const Kernel*> unsupported_kernels;
};

struct Schedule {
    const Device* device = nullptr;
    std::vector<ScheduledCase> cases;
};

/// The most of the host's memory that the checks of one trial keep at once.
double host_share(const Case& problem);

/// Why the case's tensors do not fit the device or the host, if they do not.
std::optional<std::string> find_misfit(const Case& problem, const DeviceInfo& device, bool timed);

/// Why the kernel cannot run the case on this device, if it cannot.
std::optional<std::string> find_obstacle(const Kernel& kernel, const Case& problem, const Device& device,
                                         bool timed);

/// Plans every selected kernel for every case, so that a bad manifest is reported before any dispatch.
/// A built-in kernel whose API does not reach the device is left out.
Schedule make_schedule(const Device& device, std::span<const SelectedCase> cases, const Filter& filter,
                       const Registry& registry, const EdgeCases& edge, bool timed);

}  // namespace nnbench
