#pragma once

#include "harness/core/case.hpp"
#include "harness/core/plan.hpp"
#include "kernels/conv/cudnn/module/tensor.hpp"

namespace nnbench::cudnn {

/// The case's convolution, and its bias too if that is fused.
struct Graph {
    Graph(const Handle& owner, const Case& problem, bool with_bias);
    Graph(Handle owner, std::vector<std::string> names, std::vector<std::uint32_t> words,
          const std::vector<Descriptor>& operations)
        : handle(std::move(owner)), tensors(std::move(names)), scalars(std::move(words)) {
        descriptor.refer(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations)
            .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle.get())
            .finalize("a graph of this case");
    }

    Handle handle;
    bool fuses_bias = false;
    /// The tensors' names; each one's id is its position.
    std::vector<std::string> tensors;
    std::vector<std::uint32_t> scalars;  ///< Their ids follow the tensors'.
    Descriptor descriptor{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
};

/// Adds the bias to the result, or sums dy into dbias.
LibraryCall bias_pass(const Handle& handle, const Case& problem);

}  // namespace nnbench::cudnn
