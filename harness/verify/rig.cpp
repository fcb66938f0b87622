#include "harness/verify/rig.hpp"

namespace nnbench {

Rig::Rig(Arena& arena, const Plan& plan) : arena_(arena), poison_steps_(arena.poison_outputs()) {
    if (plan.workspace_bytes > 0) {
        workspace_.emplace(arena.backend(), TensorSpec{.name = workspace_name,
                                                       .role = Role::output,
                                                       .shape = {ceil_div(plan.workspace_bytes, 4)}});
        poison_steps_.emplace_back(Fill{workspace(), workspace_->spec().bytes(), unreadable_word});
    }
    poison_ = arena.backend().prepare(poison_steps_, bindings());
    kernel_ = arena.backend().prepare(plan.steps, bindings());
}

Bindings Rig::bindings() const {
    Bindings all = arena_.bindings();
    if (workspace_) all[workspace_name] = workspace_->view();
    return all;
}

Observation Rig::observe() {
    Observation seen = arena_.observe();
    if (workspace_ && !seen.stray_write) seen.stray_write = workspace_->check_guards();
    return seen;
}

Observation Rig::run(const Tensors& inputs) {
    arena_.load(inputs);
    arena_.backend().run(std::array{poison_.get(), kernel_.get()});
    return observe();
}

std::pair<Timing, Observation> Rig::time(const Tensors& inputs, Stopwatch& stopwatch) {
    arena_.load(inputs);
    std::vector<Step> prelude = arena_.save_state();
    prelude.insert(prelude.end(), poison_steps_.begin(), poison_steps_.end());
    Timing timing = stopwatch.measure(std::move(prelude), bindings(), *kernel_);
    return {std::move(timing), observe()};
}

}  // namespace nnbench
