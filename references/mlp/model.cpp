#include "references/mlp/model.hpp"

#include <algorithm>

#include "references/matrix_product.hpp"

namespace nnbench::mlp {
namespace {

Array load_samples(const HostTensor& tensor, Index units, IndexRange samples) {
    Array values(units, samples.size());
    tensor.load(samples.begin * units, {values.data(), static_cast<std::size_t>(values.size())});
    return values;
}

/// Adds the bias to the layer's argument, and returns its output.
Array activate(Activation activation, const Eigen::ArrayXd& bias, Array& argument) {
    if (is_smooth(activation) || activation == Activation::identity) argument.colwise() += bias;
    if (activation == Activation::identity) return argument;
    if (activation == Activation::sigmoid) return 1 / (1 + (-argument).exp());
    if (activation == Activation::tanh) return argument.tanh();
    Array output(argument.rows(), argument.cols());
    const bool leaks = activation == Activation::leaky_relu;
    const auto rectify = [&](const auto& floor) {
        for_each_element(output.rows(), output.cols(), [&](Element element) {
            const double value = argument(element.at) += bias(element.unit);
            output(element.at) = std::max(value, floor(value));
        });
    };
    leaks ? rectify([](double value) { return leaky_slope * value; }) : rectify([](double) { return 0.0; });
    return output;
}

Array delta_of(Activation activation, const LayerValues& layer) {
    if (is_smooth(activation)) return layer.feedback * smooth_slope(activation, layer.argument);
    Array delta(layer.argument.rows(), layer.argument.cols());
    for_each_element(delta.rows(), delta.cols(), [&, leak = negative_slope(activation)](Element element) {
        delta(element.at) = layer.feedback(element.at) * choose(layer.argument(element.at) > 0, 1, leak);
    });
    return delta;
}

}  // namespace

Array product(const Array& left, const Array& right) {
    Array result(left.rows(), right.cols());
    multiply_matrices(StridedMatrix::of(left), StridedMatrix::of(right), result.data(), OldSums::replaced);
    return result;
}

void add_outer_product(const Array& left, const Array& right, Array& sums) {
    multiply_matrices(StridedMatrix::of(left), StridedMatrix::of(right.transpose()), sums.data(),
                      OldSums::added_to);
}

Array columns_of(const Array& values, std::span<const Index> columns) {
    Array chosen(values.rows(), std::ssize(columns));
    for (Index to = 0; const Index from : columns) chosen.col(to++) = values.col(from);
    return chosen;
}

void add_row_sums(const Array& values, Eigen::ArrayXd& sums) {
    for_each_element(values.rows(), values.cols(),
                     [&](Element element) { sums(element.unit) += values(element.at); });
}

Array smooth_slope(Activation activation, const Array& argument) {
    // tanh(z) = 2 sigmoid(2z) - 1. This form keeps its digits where the activation is saturated.
    const double rate = activation == Activation::tanh ? 2 : 1;
    const Array decay = (-rate * argument.abs()).exp();
    return rate * rate * decay / (1 + decay).square();
}

Model::Model(Network shape, const Tensors& tensors)
    : network(std::move(shape)),
      inputs(tensors),
      cohort_size(std::clamp<Index>(32768 / network.widest, 32, 1024)),
      // Its arrays then stay in the second-level cache, even where two threads share that. Fewer samples
      // would not pay for reading the weights.
      // Correlated errors are probed with signs that repeat from block to block, so those blocks stay long.
      block_size(correlates_errors(network)
                     ? cohort_size
                     : std::min(std::max<Index>(4096 / network.widest, 96), cohort_size)) {
    const HostTensor& w = inputs.at("w");
    for (const Layer& layer : network.layers) {
        Array& matrix = weights.emplace_back(layer.outputs, layer.inputs);
        for (Index input = 0; input < layer.inputs; ++input) {
            for (Index output = 0; output < layer.outputs; ++output)
                matrix(output, input) = w[layer.weight(output, input)];
        }
        if (network.is_training) transposed_weights.emplace_back(matrix.transpose());
        Eigen::ArrayXd& bias = biases.emplace_back(Eigen::ArrayXd::Zero(layer.outputs));
        if (network.has_bias)
            inputs.at("b").load(layer.first_bias, {bias.data(), static_cast<std::size_t>(bias.size())});
    }
}

Block Model::forward(IndexRange samples) const {
    return forward(load_samples(inputs.at("x"), network.inputs, samples));
}

Block Model::forward(Array x) const {
    Block block{.output = std::move(x)};
    for (std::size_t depth = 0; depth < weights.size(); ++depth) {
        LayerValues& layer = block.layers.emplace_back(std::move(block.output));
        layer.argument = product(weights[depth], layer.input);
        block.output = activate(network.layers[depth].activation, biases[depth], layer.argument);
    }
    return block;
}

void Model::backward(Block& block, IndexRange samples) const {
    backward(block, load_samples(inputs.at("target"), network.outputs, samples));
}

void Model::backward(Block& block, const Array& target) const {
    block.layers.back().feedback = block.output - target;
    for (std::size_t depth = weights.size(); depth-- > 0;) {
        LayerValues& layer = block.layers[depth];
        layer.delta = delta_of(network.layers[depth].activation, layer);
        if (depth > 0) block.layers[depth - 1].feedback = product(transposed_weights[depth], layer.delta);
    }
}

Block Model::forward_and_backward(IndexRange samples) const {
    Block block = forward(samples);
    backward(block, samples);
    return block;
}

Block Model::forward_and_backward(Array x, const Array& target) const {
    Block block = forward(std::move(x));
    backward(block, target);
    return block;
}

std::vector<IndexRange> Model::blocks_of(IndexRange samples) const {
    std::vector<IndexRange> blocks;
    for (Index begin = samples.begin; begin < samples.end; begin += block_size)
        blocks.push_back({begin, std::min(begin + block_size, samples.end)});
    return blocks;
}

void Model::for_each_block(const std::vector<IndexRange>& ranges,
                           const std::function<void(IndexRange, Index)>& work) const {
    std::vector<std::pair<IndexRange, Index>> blocks;
    Index position = 0;
    for (const IndexRange& range : ranges) {
        for (const IndexRange& block : blocks_of(range)) {
            blocks.emplace_back(block, position);
            position += block.size();
        }
    }
    parallel_for(std::ssize(blocks), 1, [&](Index at, Index) { work(blocks[at].first, blocks[at].second); });
}

Totals::Totals(const Network& network) {
    for (const Layer& layer : network.layers) {
        weights.emplace_back(Array::Zero(layer.outputs, layer.inputs));
        biases.emplace_back(Eigen::ArrayXd::Zero(layer.outputs));
    }
}

std::vector<HostArray<double>> Totals::tensors(const Network& network) const {
    const double scale = 2 * network.loss_scale();
    HostArray<double> dw(network.weight_count);
    HostArray<double> db(network.unit_count);
    for (std::size_t depth = 0; depth < weights.size(); ++depth) {
        const Layer& layer = network.layers[depth];
        for (Index output = 0; output < layer.outputs; ++output) {
            db[layer.first_bias + output] = scale * biases[depth](output);
            for (Index input = 0; input < layer.inputs; ++input)
                dw[layer.weight(output, input)] = scale * weights[depth](output, input);
        }
    }
    std::vector<HostArray<double>> result{{network.loss_scale() * squares}, std::move(dw)};
    if (network.has_bias) result.push_back(std::move(db));
    return result;
}

Totals& Totals::operator+=(const Totals& other) {
    squares += other.squares;
    for (std::size_t depth = 0; depth < weights.size(); ++depth) {
        weights[depth] += other.weights[depth];
        biases[depth] += other.biases[depth];
    }
    return *this;
}

Totals& Totals::operator*=(double factor) {
    squares *= factor;
    for (Array& matrix : weights) matrix *= factor;
    for (Eigen::ArrayXd& bias : biases) bias *= factor;
    return *this;
}

void Totals::add(const Block& block) {
    squares += block.layers.back().feedback.square().sum();
    for (std::size_t depth = 0; depth < block.layers.size(); ++depth) {
        const LayerValues& layer = block.layers[depth];
        add_outer_product(layer.delta, layer.input, weights[depth]);
        add_row_sums(layer.delta, biases[depth]);
    }
}

std::vector<Totals> sum_over_batch(const Model& model, std::size_t count,
                                   const std::function<void(IndexRange, std::vector<Totals>&)>& add) {
    const Network& network = model.network;
    const Index cohorts = ceil_div(network.batch, model.cohort_size);
    // Each share of the batch has totals of its own, up to 512 MiB of each kind.
    const Index grain = ceil_div(cohorts, std::clamp<Index>((Index{1} << 26) / network.weight_count, 1, 48));
    std::vector<std::vector<Totals>> shares(ceil_div(cohorts, grain));
    parallel_for(cohorts, grain, [&](Index first, Index end) {
        shares[first / grain].assign(count, Totals(network));
        for (Index cohort = first; cohort < end; ++cohort) {
            const Index begin = cohort * model.cohort_size;
            add({begin, std::min(begin + model.cohort_size, network.batch)}, shares[first / grain]);
        }
    });
    // In pairs, since a wide network's shares are too large for one thread to add.
    for (Index distance = 1; distance < std::ssize(shares); distance *= 2) {
        parallel_for(std::ssize(shares) - distance, 2 * distance, [&](Index first, Index) {
            for (std::size_t kind = 0; kind < count; ++kind)
                shares[first][kind] += shares[first + distance][kind];
        });
    }
    return std::move(shares.front());
}

}  // namespace nnbench::mlp
