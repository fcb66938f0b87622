#include "kernels/common/cudnn/module/search.hpp"

#include <fmt/format.h>

#include "kernels/common/cudnn/module/engine.hpp"

namespace nnbench::cudnn {
namespace {

constexpr double tiny_flops = 1e8;
constexpr double tiny_bytes = 1 << 20;

}  // namespace

Search::Search(const Case& problem, Precision precision, Backend& backend)
    : problem_(problem),
      precision_(precision),
      most_workspace_bytes_(backend.info().memory_bytes / 4),
      is_tiny_(problem.flops < tiny_flops && problem.bytes() < tiny_bytes),
      fastest_(problem, backend) {}

void Search::try_engines(const std::function<Graph(const Handle&)>& make_graph, int wanted) {
    attempt([&] {
        if (!handle_) handle_ = make_handle();
        const Graph graph = make_graph(handle_);
        std::vector<Engine> engines = suggested_engines(graph, problem_, precision_);
        if (is_tiny_) std::ranges::stable_sort(engines, {}, &Engine::compiles_at_run_time);
        for (const Engine& engine : engines) {
            if (attempt([&] { try_plan(plan_with(engine, graph)); }) && --wanted == 0) return;
        }
    });
}

Planned Search::best() const {
    const std::optional<Plan>& fastest = fastest_.best();
    if (!fastest) return unsupported(reason_);
    return *fastest;
}

bool Search::attempt(const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const Refusal& refusal) {
        reason_ = refusal.what();
        return false;
    }
}

void Search::try_plan(Plan plan) {
    if (plan.workspace_bytes > most_workspace_bytes_)
        throw Refusal(fmt::format("cuDNN needs a workspace of {} bytes", plan.workspace_bytes));
    fastest_.offer(std::move(plan));
}

}  // namespace nnbench::cudnn
