#pragma once

#include "harness/core/error.hpp"
#include "harness/core/result.hpp"

namespace nnbench {

inline void record_crash(Result& result, const FunctionError& error) {
    result.verdict = Verdict::crash;
    result.reason = error.what();
    result.checks.clear();
    result.error_ratio.reset();
    result.failure = Failure{.traceback = error.traceback};
}

}  // namespace nnbench
