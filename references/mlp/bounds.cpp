#include "references/mlp/bounds.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "references/mlp/gradient_errors.hpp"
#include "references/sampling.hpp"

namespace nnbench::mlp {
namespace {

/// The terms of a sum over the batch. A sample that is zero throughout is none, since adding zero is exact.
Index summed_samples(const Model& model) {
    const Network& network = model.network;
    const auto is_biased = [](const Eigen::ArrayXd& bias) { return (bias != 0).any(); };
    if (!network.is_training || !network.keeps_zero() || std::ranges::any_of(model.biases, is_biased))
        return network.batch;
    const auto is_zero = [](const HostTensor& tensor, Index sample, Index columns) {
        return std::ranges::all_of(std::views::iota(sample * columns, (sample + 1) * columns),
                                   [&](Index at) { return tensor[at] == 0; });
    };
    const HostTensor& x = model.inputs.at("x");
    const HostTensor& target = model.inputs.at("target");
    return std::ranges::count_if(std::views::iota(Index{0}, network.batch), [&](Index sample) {
        return !is_zero(x, sample, network.inputs) || !is_zero(target, sample, network.outputs);
    });
}

}  // namespace

Bounds inference_bounds(const Model& model, const std::vector<IndexRange>& samples,
                        const Arithmetic& arithmetic, HostArray<double>* outputs) {
    const Propagation propagation(model, arithmetic);
    const Index units = model.network.outputs;
    Bounds bounds(1);
    bounds[0].resize(total_size(samples) * units);
    model.for_each_block(samples, [&](IndexRange block, Index position) {
        const Block values = model.forward(block);
        // The bound on a value that is too small for f32 must not itself be stored as 0.
        const Array bound = propagation.forward(values).levels.back().output.max(
            double{std::numeric_limits<float>::denorm_min()} * positive(values.output.abs()));
        std::copy_n(bound.data(), bound.size(), &bounds[0][position * units]);
        if (outputs != nullptr)
            std::copy_n(values.output.data(), bound.size(), &(*outputs)[position * units]);
    });
    return bounds;
}

std::vector<Totals> training_errors(const Model& model, const Arithmetic& arithmetic, bool with_values) {
    const Network& network = model.network;
    const Propagation propagation(model, arithmetic);
    const Index samples = summed_samples(model);
    const auto share = [&](Index terms) {
        return batch_summation(terms, arithmetic) + arithmetic.narrowing();
    };
    return sum_over_batch(model, with_values ? 3 : 2, [&](IndexRange cohort, std::vector<Totals>& sums) {
        std::vector<std::pair<Block, ForwardErrors>> blocks;
        KinkCounts counts(network);
        const std::vector<IndexRange> ranges = model.blocks_of(cohort);
        for (const IndexRange& range : ranges) {
            Block block = model.forward(range);
            ForwardErrors errors = propagation.forward(block);
            counts.add(block, errors);
            blocks.emplace_back(std::move(block), std::move(errors));
        }
        // The last is still in the cache.
        for (; !blocks.empty(); blocks.pop_back()) {
            Block& block = blocks.back().first;
            model.backward(block, ranges[blocks.size() - 1]);
            if (with_values) sums[2].add(block);
            const auto add_layer = [&](const FactorErrors& errors) {
                add_linear_errors(block.layers[errors.depth], errors, share(samples), sums[0], sums[1]);
            };
            const Array error =
                propagation.backward(block, std::move(blocks.back().second), counts, add_layer).residual;
            const Array& residual = block.layers.back().feedback;
            sums[0].squares += (error * (2 * residual.abs() + error)).sum() +
                               share(samples * network.outputs) * residual.square().sum();
        }
    });
}

}  // namespace nnbench::mlp
