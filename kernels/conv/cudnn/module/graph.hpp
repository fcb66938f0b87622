#pragma once

#include "harness/core/case.hpp"
#include "harness/core/plan.hpp"
#include "kernels/conv/cudnn/module/descriptor.hpp"

namespace nnbench::cudnn {

/// The case's convolution, and its bias too if that is fused.
struct Graph {
    Graph(const Handle& owner, const Case& problem, bool with_bias);

    Handle handle;
    bool fuses_bias;
    /// The tensors' names; each one's id is its position.
    std::vector<std::string> tensors;
    Descriptor descriptor{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
};

/// y += bias, as a pass of its own.
LibraryCall add_bias(const Handle& handle, const Case& problem);

}  // namespace nnbench::cudnn
