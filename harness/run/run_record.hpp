#pragma once

#include "harness/run/workload.hpp"

namespace nnbench {

/// An unfinished set with no results, which records all that the run was asked for.
ResultSet start_record(const RunRequest& request, const Workload& workload);

}  // namespace nnbench
