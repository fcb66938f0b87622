#pragma once

#include "cases/onnx/graph.hpp"

namespace nnbench::onnx_graph {

/// Exporters spell out norms and a product's bias. This puts one node in the place of each such layer, and
/// makes its other nodes `Identity`.
void join_spelled_layers(Graph& graph);

}  // namespace nnbench::onnx_graph
