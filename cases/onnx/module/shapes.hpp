#pragma once

#include <onnx/onnx_pb.h>

#include "references/graph/body.hpp"

namespace nnbench::onnx_model {

/// The values of a model that has been through ONNX's shape inference. That stops at a shape which nodes
/// compute in an older opset, as most exported transformers do. This evaluates such nodes and goes on.
std::map<std::string, graph::Value> values_with_shapes(const onnx::ModelProto& model);

}  // namespace nnbench::onnx_model
