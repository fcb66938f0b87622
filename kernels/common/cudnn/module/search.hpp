#pragma once

#include <functional>

#include "kernels/common/cudnn/module/graph.hpp"
#include "kernels/common/fastest_plan.hpp"

namespace nnbench::cudnn {

/// Picks an engine as PyTorch's autotuner does: it times the first few that cuDNN suggests and that work.
class Search {
public:
    Search(const Case& problem, Precision precision, Backend& backend);

    /// Whether the case takes about as long as a launch. Precompiled engines then come first.
    [[nodiscard]] bool is_tiny() const { return is_tiny_; }
    void try_engines(const std::function<Graph(const Handle&)>& make_graph, int wanted);
    /// If nothing has worked, the last refusal is the reason.
    [[nodiscard]] Planned best() const;

private:
    /// Whether cuDNN did it.
    bool attempt(const std::function<void()>& work);
    void try_plan(Plan plan);

    const Case& problem_;
    Precision precision_;
    Index most_workspace_bytes_;
    bool is_tiny_;
    Handle handle_;
    FastestPlan fastest_;
    std::string reason_ = "cuDNN has no engine that keeps this case's precision";
};

}  // namespace nnbench::cudnn
