#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/backends/devices.hpp"
#include "harness/core/kernel.hpp"
#include "harness/core/result.hpp"

namespace nnbench {

/// How cases are checked and timed.
struct Settings {
    std::uint64_t seed = 0;
    Method method;
    std::optional<std::filesystem::path> dump;
    std::optional<std::filesystem::path> inputs;
    /// Whether a function may be timed as a captured graph.
    bool may_capture = true;
};

/// One case and the kernels to run on it.
struct Job {
    Case problem;
    std::vector<const Kernel*> kernels;
    Settings settings;
};

std::vector<const Launch*> launches_of(const Plan& plan);

/// A kernel gets no credit for the bytes of the outputs that it omits.
CaseRecord record_without(const Case& problem, const std::vector<std::string>& omitted);

/// A result that names its case, kernel and device, and has a verdict with no checks behind it.
Result blank_result(const Case& problem, const Kernel& kernel, const Device& device,
                    Verdict verdict = Verdict::unsupported, std::string reason = {});

}  // namespace nnbench
