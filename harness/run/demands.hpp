#pragma once

#include <span>

#include "harness/run/request.hpp"
#include "harness/run/user_kernels.hpp"

namespace nnbench {

/// What a run must check: each file or, since one function must not vouch for another, each function that
/// --filter, --exclude and --dtype do not leave out. `cases` are those before the filter.
std::vector<Demand> demands_of(std::span<const KernelFile> files, const RunRequest& request,
                               std::span<const SelectedCase> cases);

}  // namespace nnbench
