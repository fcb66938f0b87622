#pragma once

#include <string>
#include <vector>

#include "harness/core/registry.hpp"

namespace nnbench {

/// `nnbench compile MANIFEST...`: compiles each kernel and checks its arguments, with no device.
int run_compile_command(const std::vector<std::string>& arguments, const Registry& registry);

}  // namespace nnbench
