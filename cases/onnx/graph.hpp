#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/case_request.hpp"
#include "harness/core/format.hpp"

// An ONNX graph with its shapes inferred, as plain data.
namespace nnbench::onnx_graph {

struct Value {
    std::string name;
    /// Absent if any size is unknown.
    std::optional<std::vector<Index>> shape;
    /// Absent for a type that is no DType.
    std::optional<DType> dtype;
    std::optional<double> scalar;  ///< If it is one constant.
    bool is_present = false;       ///< An optional input or output may be left out.
    /// Whether it depends on an input of the model, and on a weight.
    bool follows_input = false;
    bool follows_weight = false;
};

struct Node {
    std::string type;  ///< With its domain in front, unless that is ONNX's own.
    std::vector<Value> inputs;
    std::vector<Value> outputs;
    std::map<std::string, std::vector<Index>, std::less<>> integers;
    std::map<std::string, float, std::less<>> reals;
    std::map<std::string, std::string, std::less<>> texts;
};

struct Graph {
    Index opset = 0;
    std::vector<std::string> dimensions;  ///< The symbolic axes of its inputs.
    std::vector<Node> nodes;
};

}  // namespace nnbench::onnx_graph

/// What the ONNX module exports. It reads no weights from other files. Throws RequestError with the cause.
extern "C" [[gnu::visibility("default")]] void nnbench_read_onnx(const std::filesystem::path& path,
                                                                 const nnbench::ModelOptions& options,
                                                                 nnbench::onnx_graph::Graph& graph);
