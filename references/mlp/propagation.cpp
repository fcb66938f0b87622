#include "references/mlp/propagation.hpp"

namespace nnbench::mlp {
namespace {

/// The absolute error of sigmoid or tanh computed in f32, before `safety`.
constexpr double function_error = 4 * format_of(DType::f32).step();
/// A chain of this many dense layers magnifies a few directions, and so lines up the errors of its units.
/// To follow that triples the cost of the bounds.
constexpr Index correlating_layers = 5;

/// The steepest that the activation is within `window` of the argument.
Array steepest(Activation activation, const Array& argument, const Array& window) {
    if (is_smooth(activation)) return slope(activation, (argument.abs() - window).max(0.0));
    return slope(activation, argument + window);
}

}  // namespace

Propagation::Propagation(const Model& model, const Arithmetic& arithmetic)
    : model_(model),
      arithmetic_(arithmetic),
      follows_correlation_(model.network.hidden >= correlating_layers) {
    for (const Array& matrix : model.weights) {
        weights_.emplace_back(matrix, arithmetic.flushed());
        if (model.network.is_training)
            transposed_weights_.emplace_back(matrix.transpose(), arithmetic.flushed());
    }
}

Array Propagation::output_bounds(const Block& block) const {
    Error error(block.layers.front().input, follows_correlation_);
    return std::move(forward(block, error).back().output);
}

std::vector<LayerErrors> Propagation::forward(const Block& block, Error& error) const {
    const Array& x = block.layers.front().input;
    error.add(arithmetic_.flush(x, Array::Zero(x.rows(), x.cols())));
    std::vector<LayerErrors> errors;
    for (std::size_t depth = 0; depth < block.layers.size(); ++depth) {
        const LayerValues& layer = block.layers[depth];
        const Array& output = depth + 1 < block.layers.size() ? block.layers[depth + 1].input : block.output;
        const Activation activation = model_.network.layers[depth].activation;
        Array input_bound = depth == 0 ? error.bound(x) : errors.back().output;

        const Array sums = layer.argument.colwise() - model_.biases[depth];
        arithmetic_.multiply(weights_[depth], layer.input, sums, error);
        error.add(arithmetic_.bias_variance(model_.biases[depth], weights_[depth].terms)
                      .rowwise()
                      .replicate(x.cols()));
        const double drift = error.drift();
        // With identity and ReLU, to round the argument is to round the output.
        arithmetic_.store(layer.argument, error);
        Array window = error.bound(layer.argument) + drift * (sums.abs() - layer.argument.abs()).max(0.0);

        const Array steepness = steepest(activation, layer.argument, window);
        error.scale(steepness);
        Array output_bound = steepness * window;
        if (is_smooth(activation) || activation == Activation::leaky_relu) {
            const double step = arithmetic_.step();
            Array own = (step * output).square();
            if (is_smooth(activation)) {
                own += function_error * function_error;
            } else {
                own += arithmetic_.cancelling_leak(layer.argument);
            }
            // An expression, so it follows `own`.
            const auto own_bound = safety * own.sqrt() + step / 2 * output.abs();
            own += arithmetic_.flush(output, output_bound + own_bound);
            output_bound += own_bound;
            error.add(own);
            error.add_drift(step / 2, output);
        }
        errors.push_back({std::move(input_bound), std::move(window), std::move(output_bound)});
    }
    return errors;
}

ResidualErrors Propagation::backward(const Block& block,
                                     const std::function<void(const FactorErrors&)>& visit,
                                     const Array* extra) const {
    Error error(block.layers.front().input, follows_correlation_);
    const std::vector<LayerErrors> errors = forward(block, error);
    const Array& residual = block.layers.back().feedback;
    error.turn_back(block.output, errors.back().output);
    if (extra != nullptr) error.add((*extra / safety).square());
    arithmetic_.store(residual, error);
    ResidualErrors found{errors.back().output, error.bound(residual)};

    const Array none;
    Array kinks = Array::Zero(residual.rows(), residual.cols());
    for (std::size_t depth = block.layers.size(); depth-- > 0;) {
        const LayerValues& layer = block.layers[depth];
        differentiate(model_.network.layers[depth].activation, layer, errors[depth], error, kinks);
        const bool has_kinks = kinks.maxCoeff() > 0;
        visit({depth, errors[depth].input, error.bound(layer.delta), has_kinks ? kinks : none});
        if (depth == 0) break;
        const Matrix& weights = transposed_weights_[depth];
        arithmetic_.multiply(weights, layer.delta, block.layers[depth - 1].feedback, error);
        if (has_kinks) {
            kinks = product(weights.squares, kinks);
        } else {
            kinks.setZero(layer.input.rows(), layer.input.cols());
        }
    }
    return found;
}

void Propagation::differentiate(Activation activation, const LayerValues& layer, const LayerErrors& forward,
                                Error& error, Array& kinks) const {
    if (activation == Activation::identity) return arithmetic_.store(layer.delta, error);
    const Array feedback = layer.feedback.abs() + error.bound(layer.feedback);
    const Array gain = steepest(activation, layer.argument, forward.argument);
    error.scale(gain);
    kinks *= gain.square();
    arithmetic_.store(layer.delta, error, activation == Activation::relu ? 1 : 2);
    if (is_smooth(activation)) {
        // The slope is a(1 - a) or 1 - a² of the rounded output a.
        const Array output = activate(activation, layer.argument);
        const Array curvature =
            activation == Activation::tanh ? Array(2 * output.abs()) : (1 - 2 * output).abs();
        const Array slope_error = (curvature + forward.output) * forward.output;
        error.add((feedback * slope_error / safety).square());
        return;
    }
    if (activation == Activation::leaky_relu) error.add(arithmetic_.cancelling_leak(feedback));
    const Array at_kink = (layer.argument.abs() < forward.argument).cast<double>();
    // Equal samples fall together, and m of them weigh m times their squares. The block stands in for the
    // batch in counting them. Chance alone brings under 1% of the samples to a kink; 4% must be equal.
    const Eigen::ArrayXd others = (at_kink.rowwise().sum() - 1) / static_cast<double>(at_kink.cols());
    const Eigen::ArrayXd company =
        1 + static_cast<double>(model_.network.batch) * others * (25 * others).max(0.1).min(1.0);
    kinks += (at_kink * feedback.square()).colwise() * company;
}

}  // namespace nnbench::mlp
