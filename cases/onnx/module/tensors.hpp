#pragma once

#include <filesystem>

#include <onnx/onnx_pb.h>

#include "references/graph/body.hpp"

namespace nnbench::onnx_model {

/// Throws RequestError for a type that graphs may not use.
graph::Element element_of(int data_type);
onnx::TensorProto::DataType data_type_of(graph::Element element);

/// Reads the tensors of one file, and keeps them within the limit on elements.
class TensorReader {
public:
    /// External data is read only from within `folder`.
    explicit TensorReader(std::filesystem::path folder) : folder_(std::move(folder)) {}

    graph::Value read(const onnx::TensorProto& tensor);

private:
    [[nodiscard]] std::string external_bytes(const onnx::TensorProto& tensor, Index size) const;

    std::filesystem::path folder_;
    Index elements_ = 0;
};

}  // namespace nnbench::onnx_model
