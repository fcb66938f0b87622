#include "references/optim/settings.hpp"

namespace nnbench::optim {

Settings settings_of(const Case& problem) {
    const auto value = [&](std::string_view key) {
        return problem.values.contains(key) ? problem.value(key) : 0;
    };
    const auto format = [&](std::string_view tensor) -> NumberFormat {
        return format_of(problem.has_tensor(tensor) ? problem.tensor(tensor).dtype : DType::f32);
    };
    return {.rule = problem.has_tensor("v")   ? Rule::adam
                    : problem.has_tensor("m") ? Rule::lion
                                              : Rule::sgd,
            .dtype = problem.dtype,
            .formats = {format("w"), format("g"), format("m"), format("v")},
            .count = problem.size("count"),
            .lr = value("lr"),
            .decay = value("decay"),
            .grad_scale = value("grad_scale"),
            .beta1 = value("beta1"),
            .beta2 = value("beta2"),
            .eps = value("eps"),
            .step = value("step")};
}

}  // namespace nnbench::optim
