#pragma once

#include "kernels/conv/cudnn/module/graph.hpp"

namespace nnbench::cudnn {

/// The operations that cuDNN knows as fused attention, with the statistics that are `lse`.
Graph attention_graph(const Handle& handle, const Case& problem);

}  // namespace nnbench::cudnn
