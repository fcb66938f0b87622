#pragma once

#include "references/mlp/network.hpp"

namespace nnbench::mlp {

/// Where the layers lie in a tensor of weights, or of biases, whose elements are of one dtype. With `align`,
/// each row (or column) is padded to 16 bytes, and each matrix and each bias to 128. `Network` itself counts
/// without the padding.
struct Storage {
    Storage(const Network& network, DType dtype);

    std::vector<Layer> layers;
    Index weight_elements = 0;
    Index bias_elements = 0;
};

}  // namespace nnbench::mlp
