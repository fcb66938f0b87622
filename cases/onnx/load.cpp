#include "cases/onnx/load.hpp"

#include "harness/backends/hip/loader.hpp"
#include "harness/core/error.hpp"
#include "harness/core/installation.hpp"

namespace nnbench::graph {

Graph load_graph(const std::filesystem::path& path) {
    const auto entry = load_module_entry(library_folder() / "nnbench-onnx.so", "nnbench_load_graph");
    if (!entry) throw RequestError(entry.error());
    Graph graph;
    reinterpret_cast<decltype(&nnbench_load_graph)>(*entry)(path, graph);
    return graph;
}

}  // namespace nnbench::graph
