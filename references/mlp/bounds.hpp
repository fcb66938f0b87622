#pragma once

#include <vector>

#include "references/mlp/model.hpp"

// docs/mlp.md derives these.
namespace nnbench::mlp {

Bounds inference_bounds(const Model& model, const std::vector<IndexRange>& samples, Precision precision);
Bounds training_bounds(const Model& model, const std::vector<Expected>& outputs, Precision precision);

}  // namespace nnbench::mlp
