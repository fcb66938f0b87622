#pragma once

#include "cases/onnx/module/tensors.hpp"

namespace nnbench::onnx_model {

/// Absent if any of its sizes is unknown.
std::optional<graph::Value> inferred_value(const onnx::TypeProto::Tensor& type);

/// As `Definition::infer_outputs`, for any of ONNX's operators. It throws as `convert_node` does.
graph::Values infer_outputs(const onnx::NodeProto& node, int opset, const graph::Values& inputs);

/// Checks the node against its operator's schema. Throws RequestError, or one of ONNX's exceptions, with the
/// cause.
graph::Node convert_node(const onnx::NodeProto& node, int opset, const std::string& label,
                         TensorReader& tensors);

}  // namespace nnbench::onnx_model
