#include "harness/run/job.hpp"

namespace nnbench {

Result blank_result(const Case& problem, const Kernel& kernel, const Device& device, Verdict verdict,
                    std::string reason) {
    return {.problem = record_of(problem),
            .kernel = kernel.name,
            .device = device.name,
            .api = std::string(to_string(kernel.api)),
            .is_peer = kernel.is_peer,
            .verdict = verdict,
            .reason = std::move(reason)};
}

}  // namespace nnbench
