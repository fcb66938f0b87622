#pragma once

#include "harness/core/registry.hpp"

namespace nnbench {

/// Adds the faults that use stale memory or replay an answer, named fault.FAMILY-*. Each is the kernel
/// `right` and then a faulty pass over `tensor`, which has the case's dtype.
void add_stale_faults(Registry& registry, std::string_view family, const Kernel& right,
                      const std::string& tensor, Role role = Role::output);

}  // namespace nnbench
