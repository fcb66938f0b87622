#include "references/mlp/propagation.hpp"

namespace nnbench::mlp {
namespace {

/// The absolute error of sigmoid or tanh computed in f32, before `safety`.
constexpr double function_error = 4 * format_of(DType::f32).step();

/// Calls `use.operator()<activation>()`, so that no loop over elements has to ask which it is.
auto with_activation(Activation activation, const auto& use) {
    using enum Activation;
    if (activation == identity) return use.template operator()<identity>();
    if (activation == relu) return use.template operator()<relu>();
    if (activation == leaky_relu) return use.template operator()<leaky_relu>();
    return activation == sigmoid ? use.template operator()<sigmoid>() : use.template operator()<tanh>();
}

/// The steepest that the activation is within the bound on its argument.
template <Activation activation>
double steepest(const LayerValues& layer, const LayerErrors& errors, Index at) {
    if (is_smooth(activation)) return errors.steepness(at);
    return choose(layer.argument(at) + errors.argument(at) > 0, 1, negative_slope(activation));
}

bool is_at_kink(const LayerValues& layer, const LayerErrors& errors, Index at) {
    return std::abs(layer.argument(at)) < errors.argument(at);
}

Kinks gather_kinks(const Array& squares) {
    Kinks kinks;
    for (Index sample = 0; sample < squares.cols(); ++sample) {
        if (squares.col(sample).sum() != 0) kinks.samples.push_back(sample);
    }
    kinks.squares = columns_of(squares, kinks.samples);
    return kinks;
}

}  // namespace

KinkCounts::KinkCounts(const Network& network) : network_(network) {
    for (const Layer& layer : network.layers) counts_.emplace_back(Eigen::ArrayXd::Zero(layer.outputs));
}

void KinkCounts::add(const Block& block, const ForwardErrors& errors) {
    samples_ += block.output.cols();
    for (std::size_t depth = 0; depth < counts_.size(); ++depth) {
        if (!has_kink(network_.layers[depth].activation)) continue;
        Eigen::ArrayXd& counts = counts_[depth];
        const LayerValues& layer = block.layers[depth];
        const LayerErrors& bounds = errors.levels[depth + 1];
        for_each_element(counts.size(), block.output.cols(), [&](Element element) {
            counts(element.unit) += choose(is_at_kink(layer, bounds, element.at), 1, 0);
        });
    }
}

Eigen::ArrayXd KinkCounts::company(std::size_t depth) const {
    // Chance alone brings under 1% of the samples to a kink; 4% must be equal.
    const Eigen::ArrayXd others = (counts_[depth] - 1) / static_cast<double>(samples_);
    return 1 + static_cast<double>(network_.batch) * others * (25 * others).max(0.1).min(1.0);
}

Propagation::Propagation(const Model& model, const Arithmetic& arithmetic)
    : model_(model), arithmetic_(arithmetic) {
    for (const Array& matrix : model.weights) weights_.emplace_back(matrix, arithmetic.flushed());
    for (const Array& matrix : model.transposed_weights)
        transposed_weights_.emplace_back(matrix, arithmetic.flushed());
}

ForwardErrors Propagation::forward(const Block& block) const {
    const Array& x = block.layers.front().input;
    Error errors(x, correlates_errors(model_.network));
    Array x_bound(x.rows(), x.cols());
    errors.update<Pass::forward>([&](auto& error, Element element) {
        error.add(arithmetic_.flush(x(element.at), 0, 0));
        x_bound(element.at) = error.bound(x(element.at));
    });
    std::vector<LayerErrors> found;
    found.push_back({.output = std::move(x_bound)});
    for (std::size_t depth = 0; depth < block.layers.size(); ++depth) {
        found.push_back(with_activation(model_.network.layers[depth].activation, [&]<Activation activation> {
            return activate<activation>(block, depth, errors);
        }));
    }
    return {std::move(found), std::move(errors)};
}

template <Activation activation>
LayerErrors Propagation::activate(const Block& block, std::size_t depth, Error& errors) const {
    const LayerValues& layer = block.layers[depth];
    const Array& outputs = block.output_of(depth);
    const Eigen::ArrayXd& bias = model_.biases[depth];
    const Eigen::ArrayXd bias_variance = arithmetic_.bias_variance(bias, weights_[depth].terms);
    LayerErrors found{Array(outputs.rows(), outputs.cols()), Array(outputs.rows(), outputs.cols())};

    const auto round_sum = arithmetic_.multiply<Pass::forward>(weights_[depth], layer.input, errors);
    const auto to_argument = [&](auto& error, Element element) {
        const double argument = layer.argument(element.at);
        const double sum = argument - bias(element.unit);
        round_sum(sum, error, element);
        error.add(bias_variance(element.unit));
        const double cancelled_drift = error.drift * (std::abs(sum) - std::abs(argument));
        // With identity and ReLU, to round the argument is to round the output.
        arithmetic_.store(argument, error);
        found.argument(element.at) = error.bound(argument) + choose(cancelled_drift > 0, cancelled_drift, 0);
    };
    const auto to_output = [&](auto& error, Element element) {
        const double steepness = steepest<activation>(layer, found, element.at);
        error.scale(steepness);
        double bound = steepness * found.argument(element.at);
        if constexpr (is_smooth(activation) || activation == Activation::leaky_relu) {
            const double step = arithmetic_.step();
            const double output = outputs(element.at);
            double own = square(step * output);
            own += is_smooth(activation) ? square(function_error)
                                         : arithmetic_.cancelling_leak(layer.argument(element.at));
            bound += step / 2 * std::abs(output);
            own += arithmetic_.flush(output, bound, own);
            bound += safety * std::sqrt(own);
            error.add(own);
            error.add_drift(step / 2, output);
        }
        found.output(element.at) = bound;
    };
    if constexpr (is_smooth(activation)) {
        errors.update<Pass::forward>(to_argument);
        found.steepness = smooth_slope(activation, (layer.argument.abs() - found.argument).max(0.0));
        errors.update<Pass::forward>(to_output);
    } else {
        errors.update<Pass::forward>(to_argument, to_output);
    }
    return found;
}

ResidualErrors Propagation::both_ways(const Block& block,
                                      const std::function<void(const FactorErrors&)>& visit,
                                      const Array* extra) const {
    ForwardErrors errors = forward(block);
    KinkCounts counts(model_.network);
    counts.add(block, errors);
    return backward(block, std::move(errors), counts, visit, extra);
}

ResidualErrors Propagation::backward(const Block& block, ForwardErrors forward_errors,
                                     const KinkCounts& counts,
                                     const std::function<void(const FactorErrors&)>& visit,
                                     const Array* extra) const {
    Error& errors = forward_errors.outputs;
    const std::vector<LayerErrors>& bounds = forward_errors.levels;
    const Array& residual = block.layers.back().feedback;
    errors.turn_back(block.output, bounds.back().output);
    if (extra != nullptr) {
        errors.update<Pass::backward>(
            [&](auto& error, Element element) { error.add(square((*extra)(element.at) / safety)); });
    }
    ResidualErrors found{bounds.back().output, Array(residual.rows(), residual.cols())};
    errors.update<Pass::backward>([&](auto& error, Element element) {
        arithmetic_.store(residual(element.at), error);
        found.residual(element.at) = error.bound(residual(element.at));
    });

    Array kink_squares = Array::Zero(residual.rows(), residual.cols());
    for (std::size_t depth = block.layers.size(); depth-- > 0;) {
        const Array delta_bound =
            with_activation(model_.network.layers[depth].activation, [&]<Activation activation> {
                return differentiate<activation>(block, depth, bounds[depth + 1], counts.company(depth),
                                                 errors, kink_squares);
            });
        const Kinks kinks = gather_kinks(kink_squares);
        visit({depth, bounds[depth].output, delta_bound, kinks});
        if (depth == 0) break;
        const Matrix& weights = transposed_weights_[depth];
        const Array& feedback = block.layers[depth - 1].feedback;
        const auto round_sum =
            arithmetic_.multiply<Pass::backward>(weights, block.layers[depth].delta, errors);
        errors.update<Pass::backward>(
            [&](auto& error, Element element) { round_sum(feedback(element.at), error, element); });
        kink_squares.setZero(feedback.rows(), feedback.cols());
        const Array passed = product(weights.squares, kinks.squares);
        for (Index column = 0; const Index sample : kinks.samples)
            kink_squares.col(sample) = passed.col(column++);
    }
    return found;
}

template <Activation activation>
Array Propagation::differentiate(const Block& block, std::size_t depth, const LayerErrors& forward,
                                 const Eigen::ArrayXd& company, Error& errors, Array& kinks) const {
    const LayerValues& layer = block.layers[depth];
    const Array& outputs = block.output_of(depth);
    Array bounds(outputs.rows(), outputs.cols());
    errors.update<Pass::backward>([&](auto& error, Element element) {
        const Index at = element.at;
        const double feedback = std::abs(layer.feedback(at)) + error.bound(layer.feedback(at));
        const double gain = steepest<activation>(layer, forward, at);
        error.scale(gain);
        kinks(at) *= square(gain);
        const bool is_exact_slope = activation == Activation::identity || activation == Activation::relu;
        arithmetic_.store(layer.delta(at), error, is_exact_slope ? 1 : 2);
        if constexpr (is_smooth(activation)) {
            // The slope is a(1 - a) or 1 - a² of the rounded output a.
            const double curvature =
                std::abs(activation == Activation::tanh ? 2 * outputs(at) : 1 - 2 * outputs(at));
            const double slope_error = (curvature + forward.output(at)) * forward.output(at);
            error.add(square(feedback * slope_error) * (1 / square(safety)));
        }
        if constexpr (activation == Activation::leaky_relu) error.add(arithmetic_.cancelling_leak(feedback));
        if constexpr (has_kink(activation))
            kinks(at) += choose(is_at_kink(layer, forward, at), square(feedback) * company(element.unit), 0);
        bounds(at) = error.bound(layer.delta(at));
    });
    return bounds;
}

}  // namespace nnbench::mlp
