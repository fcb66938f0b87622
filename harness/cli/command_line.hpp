#pragma once

#include "harness/core/registry.hpp"

namespace nnbench {

/// The whole of the nnbench command, over the given operations and kernels. Returns the exit status.
/// Workers are this same program started again, so it must build the same registry every time.
int run_command_line(int argc, char** argv, Registry registry);

}  // namespace nnbench
