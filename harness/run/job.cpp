#include "harness/run/job.hpp"

#include <algorithm>

namespace nnbench {

std::vector<const Launch*> launches_of(const Plan& plan) {
    std::vector<const Launch*> launches;
    for (const Step& step : plan.steps) {
        if (const auto* launch = std::get_if<Launch>(&step)) launches.push_back(launch);
    }
    return launches;
}

CaseRecord record_without(const Case& problem, const std::vector<std::string>& omitted) {
    CaseRecord record = record_of(problem);
    for (const TensorSpec& spec : problem.tensors) {
        if (std::ranges::contains(omitted, spec.name)) record.bytes -= static_cast<double>(spec.bytes());
    }
    return record;
}

Result blank_result(const Case& problem, const Kernel& kernel, const Device& device, Verdict verdict,
                    std::string reason) {
    return {.problem = record_of(problem),
            .kernel = kernel.name,
            .device = device.name,
            .api = std::string(to_string(kernel.api)),
            .is_peer = kernel.is_peer,
            .verdict = verdict,
            .reason = std::move(reason),
            .is_user = !kernel.is_builtin};
}

}  // namespace nnbench
