#pragma once

#include <map>

#include "harness/core/plan.hpp"
#include "kernels/common/cudnn/module/tensor.hpp"

namespace nnbench::cudnn {

/// What one engine is to run.
struct Graph {
    Graph(Handle owner, std::vector<std::string> names, const std::vector<Descriptor>& operations)
        : handle(std::move(owner)), tensors(std::move(names)) {
        descriptor.refer(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations)
            .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle.get())
            .finalize("a graph of this case");
    }

    Handle handle;
    /// The tensors' names; each one's id is its position.
    std::vector<std::string> tensors;
    std::vector<std::uint32_t> scalars;  ///< Their ids follow the tensors'.
    /// Those beside the direct one that have error bounds for this case.
    std::vector<Algorithm> algorithms;
    /// By an engine's index, a numerical note that is true of it and that cuDNN leaves out.
    std::map<std::int64_t, cudnnBackendNumericalNote_t> missing_notes;
    std::vector<Step> later_steps;  ///< For what the graph leaves undone.
    std::string note;               ///< Follows the engine's name.
    Descriptor descriptor{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
};

}  // namespace nnbench::cudnn
