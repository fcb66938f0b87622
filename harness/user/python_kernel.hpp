#pragma once

#include "harness/core/registry.hpp"
#include "harness/user/python_declarations.hpp"
#include "harness/user/python_runtime.hpp"

namespace nnbench {

/// A function's kernels, one for each combination of its `tune` values. `number` is its place among the
/// declarations. Without a worker they can be planned, but not run.
std::vector<Kernel> load_python_kernels(const PythonDeclaration& declared, std::size_t number,
                                        const Registry& registry, bool is_cpu, PythonWorker* worker);

}  // namespace nnbench
