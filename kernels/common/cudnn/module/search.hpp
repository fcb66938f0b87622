#pragma once

#include <functional>

#include "harness/io/code_cache.hpp"
#include "kernels/common/cudnn/module/engine.hpp"
#include "kernels/common/fastest_plan.hpp"

namespace nnbench::cudnn {

/// Picks an engine as PyTorch's autotuner does: it times the first few that cuDNN suggests and that work.
/// Each graph's winner is remembered in the code cache, and a later search tries only that.
class Search {
public:
    Search(const Case& problem, Precision precision, Backend& backend);

    /// Whether the case takes about as long as a launch. Precompiled engines then come first.
    [[nodiscard]] bool is_tiny() const { return is_tiny_; }
    void try_engines(const std::function<Graph(const Handle&)>& make_graph, int wanted);
    /// If nothing has worked, the last refusal is the reason.
    [[nodiscard]] Planned best() const;

private:
    enum class Outcome { refused, slower, fastest };

    /// A refusal becomes the reason.
    void attempt(const std::function<void()>& work);
    Outcome try_engine(const Engine& engine, const Graph& graph);

    const Case& problem_;
    Precision precision_;
    Index most_workspace_bytes_;
    bool is_tiny_;
    CodeCache winners_{code_cache_folder("cudnn")};
    CacheKey case_key_;
    Handle handle_;
    FastestPlan fastest_;
    std::string reason_ = "cuDNN has no engine that keeps this case's precision";
};

}  // namespace nnbench::cudnn
