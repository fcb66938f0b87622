#pragma once

#include "harness/core/operation.hpp"

// A case with `align=1` is the same case without it, whose parameters and gradients are moved apart.
namespace nnbench::mlp {

Case without_padding(const Case& problem);

/// Spreads out inputs that were made for `without_padding(problem)`, and poisons the padding.
Tensors pad_inputs(const Case& problem, const Trial& trial, Tensors inputs);

/// The gradients' padding must be exactly zero.
Reference padded_reference(const Case& problem, const Tensors& inputs, Noise noise);

}  // namespace nnbench::mlp
