#pragma once

#include <chrono>
#include <functional>

#include "harness/core/case.hpp"

namespace nnbench {

/// Looks for a small case for which `still_fails` holds, by returning keys to their defaults and making
/// their numbers smaller, one at a time. It stops when no step helps, or at the time limit.
Case shrink(Case failing, const std::function<bool(const Case&)>& still_fails,
            std::chrono::duration<double> time_limit);

}  // namespace nnbench
