#pragma once

#include <expected>

#include "cases/onnx/graph.hpp"

namespace nnbench::onnx_graph {

/// The cells of a node's case and, in training, of its gradients; or what makes the node no case.
using LayerCases = std::expected<std::vector<Parameters>, std::string>;

LayerCases cases_of(const Node& node, Index opset, bool is_training);

}  // namespace nnbench::onnx_graph
