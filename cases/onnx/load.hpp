#pragma once

#include <filesystem>

#include "references/graph/graph.hpp"

namespace nnbench::graph {

/// Reads and checks an .onnx or .onnxtxt file. Throws RequestError with the cause, but without the path.
Graph load_graph(const std::filesystem::path& path);

}  // namespace nnbench::graph

/// What the ONNX module exports for `load_graph`.
extern "C" [[gnu::visibility("default")]] void nnbench_load_graph(const std::filesystem::path& path,
                                                                  nnbench::graph::Graph& graph);
