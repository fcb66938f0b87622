#pragma once

#include "harness/run/look_ahead.hpp"

namespace nnbench {

/// Checks and times the job's kernels, and tells each result as soon as it is known. Trials are the outer
/// loop, so that each reference is computed once. Those in `ready` are not computed again.
void run_case(const Job& job, OpenDevice& device, Expectations ready = {});

}  // namespace nnbench
