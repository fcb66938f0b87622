#include "references/conv/reference.hpp"

#include <algorithm>
#include <iterator>
#include <memory>

#include "references/conv/bounds.hpp"
#include "references/conv/direct.hpp"
#include "references/sampling.hpp"

namespace nnbench {
namespace {

std::vector<IndexRange> checked_pixels(const Case& problem, const ConvShape& shape, Noise noise) {
    if (!is_sampled(problem)) return {{0, shape.n * shape.out_positions()}};
    std::vector<IndexRange> pixels;
    for (const char* tensor : {"x", "y"})
        std::ranges::copy(sample_conv_pixels(shape, problem.tensor(tensor).dtype, noise),
                          std::back_inserter(pixels));
    return merge_ranges(std::move(pixels));
}

}  // namespace

Reference conv_reference(const Case& problem, const Tensors& inputs, Noise noise) {
    const ConvShape shape = ConvShape::of(problem);
    const ConvCoverage coverage(shape, checked_pixels(problem, shape, noise));
    ConvSums sums = direct_convolution(shape, coverage, inputs);

    Reference reference;
    reference.outputs.push_back(
        {.tensor = "y", .ranges = coverage.elements(), .values = std::move(sums.values)});
    // The map of inputs may move, but its elements stay where they are.
    const ConvInputs tensors{&inputs.at("x"), &inputs.at("w"), shape.bias ? &inputs.at("bias") : nullptr};
    reference.bounds = [shape, coverage, tensors, y_dtype = problem.tensor("y").dtype,
                        norms = std::make_shared<const HostArray<float>>(std::move(sums.window_norms))](
                           const Promise& promise, const std::vector<Expected>& outputs) {
        Bounds bounds;
        bounds.push_back(
            conv_bounds(shape, coverage, tensors, outputs.front().values, *norms, promise, y_dtype));
        return bounds;
    };
    return reference;
}

}  // namespace nnbench
