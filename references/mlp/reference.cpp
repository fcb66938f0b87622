#include "references/mlp/reference.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "references/mlp/bounds.hpp"
#include "references/mlp/gradient_errors.hpp"
#include "references/mlp/mirrored_batch.hpp"
#include "references/mlp/model.hpp"
#include "references/sampling.hpp"

namespace nnbench::mlp {
namespace {

std::vector<IndexRange> checked_samples(const Case& problem, const Network& network, Noise noise) {
    if (!is_sampled(problem)) return {{0, network.batch}};
    const auto bytes = [&](const char* tensor) { return size_of(problem.tensor(tensor).dtype); };
    return sample_units(network.batch, {network.inputs * bytes("x"), network.outputs * bytes("y")}, 300,
                        noise);
}

/// Outputs that were last rounded to `held` are rounded again, if their own dtype does not hold that.
Bounds in_own_dtypes(Bounds bounds, const NumberFormat& held, const Case& problem,
                     const std::vector<Expected>& outputs) {
    for (std::size_t output = 0; output < outputs.size(); ++output) {
        const NumberFormat own = format_of(problem.tensor(outputs[output].tensor).dtype);
        if (own.holds(held)) continue;
        for (std::size_t at = 0; float& bound : bounds[output])
            bound =
                static_cast<float>(rules::store<double>(own, {outputs[output].values[at++], bound}).error);
    }
    return bounds;
}

/// Bounds repeat the reference's pass over the batch, and nearly every kernel asks for those of the default
/// promise, so they are taken along. Weights that are all integers suggest an exact trial, which needs none.
std::optional<Arithmetic> likely_arithmetic(const Case& problem, const Model& model) {
    const auto is_whole = [](const Array& weights) { return (weights == weights.round()).all(); };
    if (std::ranges::all_of(model.weights, is_whole)) return std::nullopt;
    return Arithmetic(problem, Promise{});
}

Reference inference_reference(const Case& problem, std::shared_ptr<const Model> model,
                              std::vector<IndexRange> samples) {
    const Index outputs = model->network.outputs;
    Reference reference;
    Expected& y = reference.outputs.emplace_back("y");
    for (const IndexRange& range : samples) y.ranges.push_back({range.begin * outputs, range.end * outputs});
    y.values.resize(total_size(y.ranges));
    const auto likely = likely_arithmetic(problem, *model);
    Bounds ready;
    if (likely) {
        ready = inference_bounds(*model, samples, *likely, &y.values);
    } else {
        model->for_each_block(samples, [&](IndexRange block, Index position) {
            const Array values = model->forward(block).output;
            std::copy_n(values.data(), values.size(), &y.values[position * outputs]);
        });
    }
    reference.bounds = [problem, model = std::move(model), samples = std::move(samples), likely,
                        ready = std::move(ready)](const Promise& promise,
                                                  const std::vector<Expected>& all) mutable {
        const Arithmetic arithmetic(problem, promise);
        // They are as large as y, so they are not held twice.
        const bool is_ready = arithmetic == likely && !ready.empty();
        return in_own_dtypes(
            is_ready ? std::exchange(ready, {}) : inference_bounds(*model, samples, arithmetic),
            arithmetic.intermediates(), problem, all);
    };
    return reference;
}

/// Without bounds.
Reference expect_totals(const Network& network, const Totals& totals) {
    constexpr std::array names{"loss", "dw", "db"};
    Reference reference;
    for (HostArray<double>& values : totals.tensors(network))
        reference.outputs.push_back(
            {names.at(reference.outputs.size()), {{0, std::ssize(values)}}, std::move(values)});
    for (const Layer& layer : network.layers) {
        reference.outputs[1].parts.push_back(
            {layer.first_weight, layer.first_weight + layer.inputs * layer.outputs});
        if (network.has_bias)
            reference.outputs[2].parts.push_back({layer.first_bias, layer.first_bias + layer.outputs});
    }
    return reference;
}

Reference mirrored_reference(const Case& problem, std::shared_ptr<const Model> model, MirroredBatch batch) {
    Reference reference = expect_totals(model->network, batch.totals(*model));
    reference.bounds = [problem, model = std::move(model), batch = std::move(batch)](
                           const Promise& promise, const std::vector<Expected>& outputs) {
        const Arithmetic arithmetic(problem, promise);
        return in_own_dtypes(batch.bounds(*model, outputs, arithmetic), arithmetic.accumulator(), problem,
                             outputs);
    };
    return reference;
}

Reference training_reference(const Case& problem, std::shared_ptr<const Model> model) {
    if (auto batch = MirroredBatch::find(*model))
        return mirrored_reference(problem, model, std::move(*batch));
    const auto likely = likely_arithmetic(problem, *model);
    const auto add = [&](IndexRange cohort, std::vector<Totals>& share) {
        for (const IndexRange& block : model->blocks_of(cohort))
            share.front().add(model->forward_and_backward(block));
    };
    std::vector<Totals> ready =
        likely ? training_errors(*model, *likely, true) : sum_over_batch(*model, 1, add);
    Reference reference = expect_totals(model->network, ready.back());
    ready.pop_back();
    reference.bounds = [problem, model = std::move(model), likely, ready = std::move(ready)](
                           const Promise& promise, const std::vector<Expected>& outputs) {
        const Arithmetic arithmetic(problem, promise);
        const auto errors = arithmetic == likely ? ready : training_errors(*model, arithmetic, false);
        const Network& network = model->network;
        return in_own_dtypes(
            stored_gradient_bounds(network, outputs, errors[0], errors[1], network.batch, arithmetic),
            arithmetic.accumulator(), problem, outputs);
    };
    return reference;
}

}  // namespace

Reference reference(const Case& problem, const Tensors& inputs, Noise noise) {
    const auto model = std::make_shared<const Model>(Network(problem), inputs);
    if (model->network.is_training) return training_reference(problem, model);
    return inference_reference(problem, model, checked_samples(problem, model->network, noise));
}

void write_outputs(const Network& network, const Tensors& inputs, HostTensor& y) {
    const Model model(network, inputs);
    model.for_each_block({{0, network.batch}}, [&](IndexRange block, Index position) {
        const Array values = model.forward(block).output;
        for (Index at = 0; at < values.size(); ++at) y.set(position * network.outputs + at, values(at));
    });
}

std::vector<Peaks> sample_peaks(const Network& network, const Tensors& inputs) {
    const Model model(network, inputs);
    std::vector<Peaks> peaks(network.batch);
    model.for_each_block({{0, network.batch}}, [&](IndexRange samples, Index) {
        const Block block =
            network.is_training ? model.forward_and_backward(samples) : model.forward(samples);
        const auto raise = [&](double Peaks::* peak, const Array& values) {
            for (Index column = 0; column < values.cols(); ++column) {
                double& highest = peaks[samples.begin + column].*peak;
                highest = std::max(highest, values.col(column).abs().maxCoeff());
            }
        };
        for (std::size_t depth = 0; depth < block.layers.size(); ++depth) {
            const LayerValues& layer = block.layers[depth];
            raise(&Peaks::value, layer.input);
            raise(&Peaks::value, layer.argument);
            raise(&Peaks::partial_sum, product(model.weights[depth].abs(), layer.input.abs()));
            raise(&Peaks::feedback, layer.feedback);
        }
    });
    return peaks;
}

}  // namespace nnbench::mlp
