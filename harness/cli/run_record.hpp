#pragma once

#include "harness/cli/workload.hpp"

namespace nnbench {

/// An unfinished set with no results, which records all that the run was asked for.
ResultSet start_record(const Options& options, const Method& method, const Workload& workload,
                       const Registry& registry);

}  // namespace nnbench
