#pragma once

#include "harness/core/case.hpp"
#include "kernels/common/cudnn/module/graph.hpp"

namespace nnbench::cudnn {

/// One of cuDNN's engines, with its knobs set.
struct Engine {
    Descriptor configuration;
    std::string name;  ///< As cuDNN's own tools write it: "eng28_k2=3".
    Promise promise;
    bool compiles_at_run_time = false;
};

/// In the order of cuDNN's heuristics, then its fallbacks. It leaves out those that are less precise
/// than `precision`, and those whose algorithm has no error bound here.
std::vector<Engine> suggested_engines(const Graph& graph, const Case& problem, Precision precision);

/// Throws Refusal if the engine turns out not to support the graph.
Plan plan_with(const Engine& engine, const Graph& graph);

}  // namespace nnbench::cudnn
