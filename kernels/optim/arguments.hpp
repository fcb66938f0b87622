#pragma once

#include <vector>

#include "harness/core/plan.hpp"
#include "references/optim/settings.hpp"

namespace nnbench::optim {

/// What every built-in optimizer kernel takes: w, g, m, v, the count, then its `Settings`.
/// State that the rule lacks is a null pointer.
inline std::vector<Argument> step_arguments(const Settings& settings) {
    const auto state = [](bool is_present, const char* name) {
        return is_present ? Argument(BufferRef{name}) : Argument(std::int64_t{0});
    };
    const auto inverse_correction = [&](double beta) {
        return settings.has_v() ? 1 / settings.correction(beta) : 1;
    };
    std::vector<Argument> arguments{BufferRef{"w"}, BufferRef{"g"}, state(settings.has_m(), "m"),
                                    state(settings.has_v(), "v"), settings.count};
    for (const double scalar : {settings.lr, settings.decay, settings.grad_scale, settings.beta1,
                                1 - settings.beta1, settings.beta2, 1 - settings.beta2, settings.eps,
                                inverse_correction(settings.beta1), inverse_correction(settings.beta2)})
        arguments.emplace_back(static_cast<float>(scalar));
    return arguments;
}

}  // namespace nnbench::optim
