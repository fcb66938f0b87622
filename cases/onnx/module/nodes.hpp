#pragma once

#include "cases/onnx/module/tensors.hpp"

namespace nnbench::onnx_model {

/// Checks the node against its operator's schema. Throws RequestError, or one of ONNX's exceptions, with the
/// cause.
graph::Node convert_node(const onnx::NodeProto& node, int opset, const std::string& label,
                         TensorReader& tensors);

}  // namespace nnbench::onnx_model
