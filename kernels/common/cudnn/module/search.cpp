#include "kernels/common/cudnn/module/search.hpp"

#include <fmt/format.h>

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
      fastest_(problem, backend) {
    const DeviceInfo& device = backend.info();
    case_key_.add(device.name).add(std::to_string(device.compute_units)).add(device.driver);
    case_key_.add(std::to_string(cudnnGetVersion())).add(problem.specification()).add(to_string(precision));
}

void Search::try_engines(const std::function<Graph(const Handle&)>& make_graph, int wanted) {
    attempt([&] {
        if (!handle_) handle_ = make_handle();
        const Graph graph = make_graph(handle_);
        std::vector<Engine> engines = suggested_engines(graph, problem_, precision_);
        if (is_tiny_) std::ranges::stable_sort(engines, {}, &Engine::compiles_at_run_time);
        const CacheKey key = CacheKey(case_key_).add(graph.note).add(std::to_string(wanted));
        // No name means that an earlier graph won.
        if (const auto name = winners_.find(key)) {
            if (name->empty() && fastest_.best()) return;
            const auto known = std::ranges::find(engines, *name, &Engine::name);
            if (known != engines.end() && try_engine(*known, graph) != Outcome::refused) return;
        }
        std::string winner;
        for (const Engine& engine : engines) {
            const Outcome outcome = try_engine(engine, graph);
            if (outcome == Outcome::fastest) winner = engine.name;
            if (outcome != Outcome::refused && --wanted == 0) break;
        }
        winners_.store(key, winner);
    });
}

Planned Search::best() const {
    const std::optional<Plan>& fastest = fastest_.best();
    if (!fastest) return unsupported(reason_);
    return *fastest;
}

void Search::attempt(const std::function<void()>& work) {
    try {
        work();
    } catch (const Refusal& refusal) {
        reason_ = refusal.what();
    }
}

Search::Outcome Search::try_engine(const Engine& engine, const Graph& graph) {
    Outcome outcome = Outcome::refused;
    attempt([&] {
        Plan plan = plan_with(engine, graph);
        if (plan.workspace_bytes > most_workspace_bytes_)
            throw Refusal(fmt::format("cuDNN needs a workspace of {} bytes", plan.workspace_bytes));
        outcome = fastest_.offer(std::move(plan)) ? Outcome::fastest : Outcome::slower;
    });
    return outcome;
}

}  // namespace nnbench::cudnn
