// dgrad takes its trials from the forward convolution that has the same sums.

#include <cmath>

#include "cases/conv/gradients/operations.hpp"
#include "cases/conv/parameters.hpp"
#include "references/conv/gradients/phases.hpp"
#include "references/conv/gradients/reference.hpp"

namespace nnbench {
namespace {

Case forward_twin(const Case& problem, const DgradPhases& phases) {
    TensorForm form;
    for (const auto& [name, dtype] : problem.form.dtypes)
        form.dtypes.emplace(name == "dy" ? "x" : name == "dx" ? "y" : name, dtype);
    return forward_case(phases.forward(), problem.dtype, std::move(form));
}

}  // namespace

Case forward_case(const ConvShape& shape, DType dtype, TensorForm form) {
    static const Convolution forward(3);
    return make_case(forward, conv_parameters(shape, 3), dtype, shape.layout, "forward", std::move(form));
}

std::vector<Trial> DataGradient::trials(const Case& problem, const Promise& promise) const {
    const Case twin = forward_twin(problem, DgradPhases(ConvShape::of(problem)));
    return twin.operation->trials(twin, promise);
}

Tensors DataGradient::make_inputs(const Case& problem, const Trial& trial, Noise noise) const {
    const DgradPhases phases(ConvShape::of(problem));
    const Case twin = forward_twin(problem, phases);
    const Tensors forward = twin.operation->make_inputs(twin, trial, noise);
    Tensors inputs = allocate_inputs(problem);
    std::ranges::copy(forward.at("x").bytes(), inputs.at("dy").bytes().begin());
    inputs.at("w").generate(
        [&, &w = forward.at("w")](Index index) { return w[phases.forward_index(index)]; });
    if (!problem.has_tensor("bias")) return inputs;
    // A channel's phases share a bias. The least of theirs keeps each of their results exact.
    inputs.at("bias").generate([&, &bias = forward.at("bias")](Index channel) {
        double least = HUGE_VAL;
        for (Index filter = channel * phases.count(); filter < (channel + 1) * phases.count(); ++filter) {
            if (std::abs(bias[filter]) < std::abs(least)) least = bias[filter];
        }
        return least;
    });
    return inputs;
}

Reference DataGradient::reference(const Case& problem, const Tensors& inputs, Noise noise) const {
    return dgrad_reference(problem, inputs, noise);
}

}  // namespace nnbench
