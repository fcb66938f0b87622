#pragma once

#include <string>
#include <vector>

#include "harness/core/registry.hpp"

namespace nnbench {

/// `nnbench new OP NAME`: writes a source and NAME.toml from the embedded kernels/*/starter/OP.*.
int run_new_command(const std::vector<std::string>& arguments, const Registry& registry);

/// `nnbench example NAME`: writes the files examples/manifests/NAME.*.
int run_example_command(const std::vector<std::string>& arguments, const Registry& registry);

}  // namespace nnbench
