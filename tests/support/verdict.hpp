#pragma once

#include "harness/run/case_runner.hpp"

namespace nnbench::test {

/// Puts a kernel that is not in the registry through every check of one case, in this process.
inline Verdict verdict_of(const Kernel& kernel, const Case& problem) {
    Verdict verdict = Verdict::unsupported;
    OpenDevice device(*select_devices(find_devices(), "").front(), [&](const Reply& item) {
        if (const auto* result = std::get_if<Result>(&item)) verdict = result->verdict;
    });
    run_case({problem, {&kernel}, {.method = {.timed = false}}}, device);
    return verdict;
}

}  // namespace nnbench::test
