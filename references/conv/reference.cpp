#include "references/conv/reference.hpp"

#include <memory>

#include "references/conv/bounds.hpp"
#include "references/conv/direct.hpp"
#include "references/sampling.hpp"

namespace nnbench {

Reference conv_reference(const Case& problem, const Tensors& inputs, Noise noise) {
    const ConvShape shape = ConvShape::of(problem);
    const ConvCoverage coverage(shape, is_sampled(problem)
                                           ? sample_conv_pixels(shape, problem.dtype, noise)
                                           : std::vector{IndexRange{0, shape.n * shape.out_positions()}});
    ConvSums sums = direct_convolution(shape, coverage, inputs);

    Reference reference;
    reference.outputs.push_back(
        {.tensor = "y", .ranges = coverage.elements(), .values = std::move(sums.values)});
    // The map of inputs may move, but its elements stay where they are.
    const ConvInputs tensors{&inputs.at("x"), &inputs.at("w"), shape.bias ? &inputs.at("bias") : nullptr};
    reference.bounds = [shape, coverage, tensors,
                        norms = std::make_shared<const HostArray<float>>(std::move(sums.window_norms))](
                           const Promise& promise, const std::vector<Expected>& outputs) {
        Bounds bounds;
        bounds.push_back(conv_bounds(shape, coverage, tensors, outputs.front().values, *norms, promise));
        return bounds;
    };
    return reference;
}

}  // namespace nnbench
