// Picks an engine as PyTorch's autotuner does: it times the first ten that cuDNN suggests and that work.

#include "kernels/conv/cudnn/search.hpp"

#include <limits>

#include <fmt/format.h>

#include "harness/timing/probes/probes.hpp"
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
/// An engine this many times slower than the best is not timed again.
constexpr double hopeless_ratio = 1.5;
constexpr int samples = 5;

class Search {
public:
    Search(const Case& problem, Precision precision, Backend& backend)
        : problem_(problem),
          precision_(precision),
          backend_(backend),
          is_tiny_(problem.flops < tiny_flops && problem.bytes() < tiny_bytes),
          nothing_(backend.prepare({}, {})) {
        for (const TensorSpec& tensor : problem.tensors) bind(tensor.name, round_up(tensor.bytes(), 4));
    }

    Planned run() {
        attempt([&] {
            const Handle handle = make_handle();
            attempt([&] {
                try_engines(Graph(handle, problem_, false), is_tiny_ ? tiny_candidates : plain_candidates);
            });
            if (problem_.has_tensor("bias") && (!is_tiny_ || !best_)) {
                try_engines(Graph(handle, problem_, true), fused_candidates);
            }
        });
        return best_;
    }

private:
    /// Whether cuDNN did it. If nothing works, the last refusal is the reason.
    bool attempt(const auto& work) {
        try {
            work();
            return true;
        } catch (const Refusal& refusal) {
            if (!best_) best_ = unsupported(refusal.what());
            return false;
        }
    }

    /// Not with zeros, on which a GPU draws less power and runs faster.
    void bind(const std::string& name, Index bytes) {
        auto& buffer = buffers_[name];
        buffer.reset();
        buffer = backend_.allocate(bytes);
        bindings_[name] = {buffer.get(), 0, bytes};
        const std::array<Step, 1> fill{Fill{{name}, bytes, probe_word}};
        backend_.run(std::array{backend_.prepare(fill, bindings_).get()});
    }

    void try_engines(const Graph& graph, int wanted) {
        std::vector<Engine> engines = suggested_engines(graph, problem_, precision_);
        if (is_tiny_) std::ranges::stable_sort(engines, {}, &Engine::compiles_at_run_time);
        for (const Engine& engine : engines) {
            if (attempt([&] { try_plan(plan_with(engine, graph, problem_)); }) && --wanted == 0) return;
        }
    }

    void try_plan(Plan plan) {
        if (plan.workspace_bytes > backend_.info().memory_bytes / 4) {
            throw Refusal(fmt::format("cuDNN needs a workspace of {} bytes", plan.workspace_bytes));
        }
        if (plan.workspace_bytes > bindings_[workspace_name].bytes)
            bind(workspace_name, plan.workspace_bytes);
        const auto executable = backend_.prepare(plan.steps, bindings_);
        if (backend_.time(*nothing_, *executable, 1).front() > hopeless_ratio * best_us_) return;
        std::vector<double> times = backend_.time(*nothing_, *executable, samples);
        std::ranges::sort(times);
        if (times[samples / 2] >= best_us_) return;
        best_us_ = times[samples / 2];
        best_ = std::move(plan);
    }

    const Case& problem_;
    Precision precision_;
    Backend& backend_;
    bool is_tiny_;
    std::map<std::string, std::unique_ptr<Buffer>> buffers_;
    Bindings bindings_;
    std::unique_ptr<Executable> nothing_;
    Planned best_ = unsupported("cuDNN has no engine that keeps this case's precision");
    double best_us_ = std::numeric_limits<double>::infinity();
};

}  // namespace
}  // namespace nnbench::cudnn

void nnbench_cudnn_search(const nnbench::Case& problem, nnbench::Precision precision,
                          nnbench::Backend& backend, nnbench::Planned& planned) {
    planned = nnbench::cudnn::Search(problem, precision, backend).run();
}
