// Picks an engine as PyTorch's autotuner does: it times the first ten that cuDNN suggests and that work.

#include "kernels/conv/cudnn/search.hpp"

#include <fmt/format.h>

#include "harness/core/operation.hpp"
#include "kernels/attention/cudnn/module/attention_graph.hpp"
#include "kernels/common/fastest_plan.hpp"
#include "kernels/conv/cudnn/module/engine.hpp"

namespace nnbench::cudnn {
namespace {

constexpr int plain_candidates = 10;
/// Each of these is compiled, which takes up to a second.
constexpr int fused_candidates = 3;
/// A case this small takes about as long as a launch, so it gets only the first few precompiled engines.
constexpr double tiny_flops = 1e8;
constexpr double tiny_bytes = 1 << 20;
constexpr int tiny_candidates = 2;

class Search {
public:
    Search(const Case& problem, Precision precision, Backend& backend)
        : problem_(problem),
          precision_(precision),
          most_workspace_bytes_(backend.info().memory_bytes / 4),
          is_tiny_(problem.flops < tiny_flops && problem.bytes() < tiny_bytes),
          fastest_(problem, backend) {}

    Planned run() {
        attempt([&] {
            const Handle handle = make_handle();
            if (problem_.operation->name() == "attention") {
                try_engines(attention_graph(handle, problem_), is_tiny_ ? 1 : fused_candidates);
                return;
            }
            attempt([&] {
                try_engines(Graph(handle, problem_, false), is_tiny_ ? tiny_candidates : plain_candidates);
            });
            if (problem_.has_tensor("bias") && (!is_tiny_ || !fastest_.best())) {
                try_engines(Graph(handle, problem_, true), fused_candidates);
            }
        });
        if (!fastest_.best()) return unsupported(reason_);
        return *fastest_.best();
    }

private:
    /// Whether cuDNN did it. If nothing works, the last refusal is the reason.
    bool attempt(const auto& work) {
        try {
            work();
            return true;
        } catch (const Refusal& refusal) {
            reason_ = refusal.what();
            return false;
        }
    }

    void try_engines(const Graph& graph, int wanted) {
        std::vector<Engine> engines = suggested_engines(graph, problem_, precision_);
        if (is_tiny_) std::ranges::stable_sort(engines, {}, &Engine::compiles_at_run_time);
        for (const Engine& engine : engines) {
            if (attempt([&] { try_plan(plan_with(engine, graph, problem_)); }) && --wanted == 0) return;
        }
    }

    void try_plan(Plan plan) {
        if (plan.workspace_bytes > most_workspace_bytes_) {
            throw Refusal(fmt::format("cuDNN needs a workspace of {} bytes", plan.workspace_bytes));
        }
        fastest_.offer(std::move(plan));
    }

    const Case& problem_;
    Precision precision_;
    Index most_workspace_bytes_;
    bool is_tiny_;
    FastestPlan fastest_;
    std::string reason_ = "cuDNN has no engine that keeps this case's precision";
};

}  // namespace
}  // namespace nnbench::cudnn

void nnbench_cudnn_search(const nnbench::Case& problem, nnbench::Precision precision,
                          nnbench::Backend& backend, nnbench::Planned& planned) {
    planned = nnbench::cudnn::Search(problem, precision, backend).run();
}
