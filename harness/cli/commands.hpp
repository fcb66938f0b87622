#pragma once

#include "harness/cli/options.hpp"

// Each returns the exit status, or throws RequestError.
namespace nnbench {

int run_sweep(const Options& options, const Registry& registry);
int list_results(const Options& options, const Registry& registry);
int show_devices();
int run_selftest(const Options& options, const Registry& registry);

}  // namespace nnbench
