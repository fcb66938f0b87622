#pragma once

#include "harness/core/random.hpp"
#include "harness/core/reference.hpp"
#include "references/mlp/network.hpp"

namespace nnbench::mlp {

/// `y`, or `loss`, `dw` and `db`. Nothing is rounded between layers: the bounds allow for that.
Reference reference(const Case& problem, const Tensors& inputs, Noise noise);

/// The network's outputs for the whole batch, rounded to the dtype of `y`.
void write_outputs(const Network& network, const Tensors& inputs, HostTensor& y);

/// The largest magnitudes that one sample meets in any layer.
struct Peaks {
    double value = 0;        ///< An input or an activation's argument.
    double partial_sum = 0;  ///< Of a forward product, in any order.
    double feedback = 0;     ///< In training.
};

std::vector<Peaks> sample_peaks(const Network& network, const Tensors& inputs);

}  // namespace nnbench::mlp
