#pragma once

#include <vector>

#include "references/mlp/arithmetic.hpp"

// docs/mlp.md derives these. They leave out the rounding to an output's dtype, where it is one of its own.
namespace nnbench::mlp {

/// The bounds need every value of the network, so the same pass can fill in the `outputs`.
Bounds inference_bounds(const Model& model, const std::vector<IndexRange>& samples,
                        const Arithmetic& arithmetic, HostArray<double>* outputs = nullptr);
/// Two totals for `stored_gradient_bounds`: of the rounding errors' bounds, and of the kinks' squares.
/// `with_values` adds a third, of the loss and gradients themselves.
std::vector<Totals> training_errors(const Model& model, const Arithmetic& arithmetic, bool with_values);

}  // namespace nnbench::mlp
