#pragma once

#include <filesystem>
#include <string>

#include <onnx/onnx_pb.h>

#include "harness/core/arithmetic.hpp"

namespace nnbench::onnx_model {

/// An .onnx or .onnxtxt file, with its own functions inlined. Throws RequestError with the cause.
onnx::ModelProto read(const std::filesystem::path& path, Index max_nodes);

/// With its domain in front, unless that is ONNX's own.
std::string type_of(const onnx::NodeProto& node);

/// The version of ONNX's own operators, or 0.
Index opset_among(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports);

}  // namespace nnbench::onnx_model
