#pragma once

#include <vector>

#include "references/mlp/arithmetic.hpp"

// docs/mlp.md derives these. They leave out the rounding to an output's dtype, where it is one of its own.
namespace nnbench::mlp {

Bounds inference_bounds(const Model& model, const std::vector<IndexRange>& samples,
                        const Arithmetic& arithmetic);
Bounds training_bounds(const Model& model, const std::vector<Expected>& outputs,
                       const Arithmetic& arithmetic);

}  // namespace nnbench::mlp
