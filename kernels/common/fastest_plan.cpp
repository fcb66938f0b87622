#include "kernels/common/fastest_plan.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "harness/timing/probes/probes.hpp"

namespace nnbench {

FastestPlan::FastestPlan(const Case& problem, Backend& backend)
    : backend_(backend), nothing_(backend.prepare({}, {})) {
    for (const TensorSpec& tensor : problem.tensors) bind(tensor.name, round_up(tensor.bytes(), 4));
}

bool FastestPlan::offer(Plan plan) {
    // A plan this many times slower than the best, in two runs, is not timed again. Another process may slow
    // one.
    constexpr double hopeless_ratio = 1.5;
    constexpr int samples = 5;
    if (plan.workspace_bytes > bindings_[workspace_name].bytes) bind(workspace_name, plan.workspace_bytes);
    const auto executable = backend_.prepare(plan.steps, bindings_);
    if (std::ranges::min(backend_.time(*nothing_, *executable, 2)) > hopeless_ratio * best_us_) return false;
    std::vector<double> times = backend_.time(*nothing_, *executable, samples);
    std::ranges::sort(times);
    if (times[samples / 2] >= best_us_) return false;
    best_us_ = times[samples / 2];
    best_ = std::move(plan);
    return true;
}

/// Not with zeros, on which a GPU draws less power and runs faster.
void FastestPlan::bind(const std::string& name, Index bytes) {
    auto& buffer = buffers_[name];
    buffer.reset();
    buffer = backend_.allocate(bytes);
    bindings_[name] = {buffer.get(), 0, bytes};
    const std::array<Step, 1> fill{Fill{{name}, bytes, probe_word}};
    backend_.run(std::array{backend_.prepare(fill, bindings_).get()});
}

}  // namespace nnbench
