#include "references/mlp/bounds.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "references/rounding.hpp"
#include "references/sampling.hpp"

namespace nnbench::mlp {
namespace {

/// Errors of a whole step each are summed in quadrature, and the root is multiplied by this. A truncation's
/// root mean square is 0.42 steps, so it makes 7 deviations, and 14 for rounding to nearest.
constexpr double safety = 3;
/// The same for kinks. One that falls on the other side changes deltas by its whole size.
constexpr double kink_safety = 6;
/// The absolute error of sigmoid or tanh computed in f32, before `safety`.
constexpr double function_error = 4 * rounding::step(DType::f32);
/// A longer sum is held to the error of this one: 0.8% in f32.
constexpr Index longest_sum = Index{1} << 20;

/// 1 where the value is positive, and 0 elsewhere.
Array positive(const Array& values) {
    return slope(Activation::relu, values);
}

/// The error of an array of values, in two parts.
struct Error {
    /// The sum of the squares of its independent causes.
    Array variance;
    /// The share of each value that one-sided rounding takes. It has one sign, so a sum does not average it.
    double drift = 0;

    Error& operator+=(const Error& other) {
        variance += other.variance;
        drift += other.drift;
        return *this;
    }

    [[nodiscard]] Array bound(const Array& values) const {
        return safety * variance.sqrt() + drift * values.abs();
    }
};

/// How the roundings that a promise allows turn into errors.
class Arithmetic {
public:
    Arithmetic(DType dtype, Precision precision)
        : step_(rounding::step(dtype)),
          sum_step_(rounding::step(rounding::accumulator(precision))),
          sum_drift_(sum_step_ / (precision == Precision::f16 ? 16 : 4)),
          narrowing_(rounding::narrowing(dtype, precision)),
          flushed_(rounding::smallest_normal(precision == Precision::f16 ? DType::f16 : dtype)),
          flushed_sum_(rounding::smallest_normal(rounding::accumulator(precision))) {}

    [[nodiscard]] double narrowing() const { return narrowing_; }

    /// The values are rounded `times` times to the dtype, and may be flushed to zero.
    void store(const Array& values, Error& error, int times = 1) const {
        error += roundings(values, times);
        error.variance += flush(values, error.bound(values));
    }

    [[nodiscard]] Error roundings(const Array& values, int times) const {
        const double step = std::max(step_, sum_step_);
        return {times * step * step * values.square(), times * step / 2};
    }

    /// The variance of values that may be subnormal within their `bound`. A flush loses the whole value,
    /// where a rounding loses less than half of its step on average, so it counts double.
    [[nodiscard]] Array flush(const Array& values, const Array& bound) const {
        return (2 * values.abs().min(flushed_) * positive(flushed_ + bound - values.abs())).square();
    }

    /// The error of `sums` = matrix · `values`, given the matrix's `squares`.
    [[nodiscard]] Error multiply(const Array& squares, const Array& values, const Error& error,
                                 const Array& sums) const {
        const auto terms = static_cast<double>(squares.cols());
        // Partial sums are a random walk, unless the terms are sorted by sign: that is the second part.
        const double walk = terms * sum_step_ * sum_step_ / 4;
        const double each_term = walk * (2 + terms / 64) + narrowing_ * narrowing_ / 2;
        const Array energy = values.square();
        Error result{product(squares, error.variance + each_term * energy) + walk * sums.square(),
                     error.drift + narrowing_ / 2 + terms * sum_drift_};
        // Subnormal weights and products may be flushed.
        const Array lost = (squares * positive(flushed_ * flushed_ - squares)).rowwise().sum();
        if (lost.maxCoeff() > 0) result.variance += product(lost, energy.colwise().maxCoeff());
        result.variance += product(squares.rowwise().maxCoeff(), energy.colwise().sum())
                               .min(terms * flushed_sum_ * flushed_sum_);
        return result;
    }

    /// The bias may be the first term of the sum, and so be part of every partial sum.
    void add_bias(const Eigen::ArrayXd& bias, Index terms, Error& error) const {
        const double each = (static_cast<double>(terms) / 4 + 1) * sum_step_ * sum_step_;
        error.variance.colwise() += (each + narrowing_ * narrowing_ / 4) * bias.square();
    }

private:
    double step_;
    double sum_step_;
    /// For each term. Matrix units truncate, and a serial sum of equal terms rounds the same way each time.
    double sum_drift_;
    double narrowing_;
    double flushed_;
    double flushed_sum_;
};

/// The steepest that the activation is within `window` of the argument.
Array steepest(Activation activation, const Array& argument, const Array& window) {
    if (is_smooth(activation)) return slope(activation, (argument.abs() - window).max(0.0));
    return slope(activation, argument + window);
}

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

/// Bounds on what one layer sees in the forward pass.
struct LayerErrors {
    Array input;
    Array argument;
    Array output;
};

class Propagation {
public:
    Propagation(const Model& model, Precision precision)
        : model_(model),
          samples_(summed_samples(model)),
          precision_(precision),
          arithmetic_(model.network.dtype, precision) {
        for (const Array& matrix : model.weights) {
            squares_.emplace_back(matrix.square());
            if (model.network.is_training) transposed_squares_.emplace_back(squares_.back().transpose());
        }
    }

    [[nodiscard]] std::vector<LayerErrors> forward(const Block& block) const {
        const Array& x = block.layers.front().input;
        Error error{arithmetic_.flush(x, Array::Zero(x.rows(), x.cols()))};
        std::vector<LayerErrors> errors;
        for (std::size_t depth = 0; depth < block.layers.size(); ++depth) {
            const LayerValues& layer = block.layers[depth];
            const Array& output =
                depth + 1 < block.layers.size() ? block.layers[depth + 1].input : block.output;
            const Activation activation = model_.network.layers[depth].activation;
            Array input_bound = depth == 0 ? error.bound(x) : errors.back().output;

            const Array sums = layer.argument.colwise() - model_.biases[depth];
            error = arithmetic_.multiply(squares_[depth], layer.input, error, sums);
            arithmetic_.add_bias(model_.biases[depth], layer.input.rows(), error);
            const double drift = error.drift;
            // With identity and ReLU, to round the argument is to round the output.
            arithmetic_.store(layer.argument, error);
            Array window = error.bound(layer.argument) + drift * (sums.abs() - layer.argument.abs()).max(0.0);

            const Array steepness = steepest(activation, layer.argument, window);
            error.variance *= steepness.square();
            Array output_bound = steepness * window;
            if (is_smooth(activation) || activation == Activation::leaky_relu) {
                Error own = arithmetic_.roundings(output, 1);
                if (is_smooth(activation)) own.variance += function_error * function_error;
                own.variance += arithmetic_.flush(output, output_bound + own.bound(output));
                output_bound += own.bound(output);
                error += own;
            }
            errors.push_back({std::move(input_bound), std::move(window), std::move(output_bound)});
        }
        return errors;
    }

    /// Adds to two totals: of the rounding errors' bounds, and of the kinks' squares.
    void add_gradient_errors(const Block& block, std::vector<Totals>& share) const {
        Totals& totals = share[0];
        const Network& network = model_.network;
        const std::vector<LayerErrors> errors = forward(block);
        const Array& residual = block.layers.back().feedback;
        Error error{(errors.back().output / safety).square()};
        arithmetic_.store(residual, error);
        const Array residual_bound = error.bound(residual);
        totals.squares += (residual_bound * (2 * residual.abs() + residual_bound)).sum() +
                          summation(samples_ * network.outputs) * residual.square().sum();

        Array kinks = Array::Zero(residual.rows(), residual.cols());
        for (std::size_t depth = block.layers.size(); depth-- > 0;) {
            const LayerValues& layer = block.layers[depth];
            differentiate(network.layers[depth].activation, layer, errors[depth], error, kinks);

            // Samples may be equal, or drift together, so their errors are summed and not their squares.
            const Array input = layer.input.abs() + errors[depth].input;
            const Array delta = error.bound(layer.delta) + summation(samples_) * layer.delta.abs();
            totals.weights[depth] +=
                outer_product(delta, input) + outer_product(layer.delta.abs(), errors[depth].input);
            totals.biases[depth] += delta.rowwise().sum();
            const bool has_kinks = kinks.maxCoeff() > 0;
            if (has_kinks) {
                share[1].weights[depth] += outer_product(kinks, input.square());
                share[1].biases[depth] += kinks.rowwise().sum();
            }
            if (depth == 0) break;
            const Array& squares = transposed_squares_[depth];
            error = arithmetic_.multiply(squares, layer.delta, error, block.layers[depth - 1].feedback);
            kinks = has_kinks ? product(squares, kinks) : Array::Zero(input.rows(), input.cols());
        }
    }

private:
    /// With room for the product, the loss scale and its own rounding.
    [[nodiscard]] double summation(Index terms) const {
        return rounding::summation(std::min(terms, longest_sum) + 4, precision_) + arithmetic_.narrowing();
    }

    /// Turns the errors of a layer's feedback into those of its delta. `kinks` holds the squares of what the
    /// deltas would change by if arguments that are within their error of 0 fell on the other side.
    void differentiate(Activation activation, const LayerValues& layer, const LayerErrors& forward,
                       Error& error, Array& kinks) const {
        if (activation == Activation::identity) return arithmetic_.store(layer.delta, error);
        const Array feedback = layer.feedback.abs() + error.bound(layer.feedback);
        const Array gain = steepest(activation, layer.argument, forward.argument).square();
        error.variance *= gain;
        kinks *= gain;
        arithmetic_.store(layer.delta, error, activation == Activation::relu ? 1 : 2);
        if (is_smooth(activation)) {
            // The slope is a(1 - a) or 1 - a² of the rounded output a.
            const Array output = activate(activation, layer.argument);
            const Array curvature =
                activation == Activation::tanh ? Array(2 * output.abs()) : (1 - 2 * output).abs();
            const Array slope_error = (curvature + forward.output) * forward.output;
            error.variance += (feedback * slope_error / safety).square();
            return;
        }
        const Array at_kink = positive(forward.argument - layer.argument.abs());
        // Equal samples fall together, and m of them weigh m times their squares. The block stands in for the
        // batch in counting them. Chance alone brings under 1% of the samples to a kink; 4% must be equal.
        const Eigen::ArrayXd others = (at_kink.rowwise().sum() - 1) / static_cast<double>(at_kink.cols());
        const Eigen::ArrayXd company =
            1 + static_cast<double>(model_.network.batch) * others * (25 * others).max(0.1).min(1.0);
        kinks += (at_kink * feedback.square()).colwise() * company;
    }

    const Model& model_;
    Index samples_;
    Precision precision_;
    Arithmetic arithmetic_;
    std::vector<Array> squares_;
    std::vector<Array> transposed_squares_;
};

}  // namespace

Bounds inference_bounds(const Model& model, const std::vector<IndexRange>& samples, Precision precision) {
    const Propagation propagation(model, precision);
    const Index outputs = model.network.outputs;
    Bounds bounds(1);
    bounds[0].resize(total_size(samples) * outputs);
    model.for_each_block(samples, [&](IndexRange block, Index position) {
        const Block values = model.forward(block);
        // The bound on a value that is too small for f32 must not itself be stored as 0.
        const Array bound = propagation.forward(values).back().output.max(
            double{std::numeric_limits<float>::denorm_min()} * positive(values.output.abs()));
        std::copy_n(bound.data(), bound.size(), &bounds[0][position * outputs]);
    });
    return bounds;
}

Bounds training_bounds(const Model& model, const std::vector<Expected>& outputs, Precision precision) {
    const Propagation propagation(model, precision);
    const auto totals =
        sum_over_batch(model, 2, std::bind_front(&Propagation::add_gradient_errors, &propagation));
    const auto errors = totals[0].tensors(model.network);
    const auto kinks = totals[1].tensors(model.network);
    const DType sum_type = rounding::accumulator(precision);
    // A serial sum of equal terms rounds the same way each time.
    const double drift =
        static_cast<double>(std::min(model.network.batch, longest_sum / 16)) / 4 * rounding::step(DType::f32);
    // Each sample's product may be flushed to zero, even where their sum is normal.
    const double flushed = static_cast<double>(model.network.batch) * rounding::smallest_normal(DType::f32);
    Bounds bounds;
    for (std::size_t output = 0; output < errors.size(); ++output) {
        HostArray<float>& bound = bounds.emplace_back(errors[output].size());
        for (std::size_t at = 0; at < bound.size(); ++at) {
            const double value = outputs[output].values[at];
            // The squares have been scaled once, and need it twice.
            const double kink = kink_safety * std::sqrt(2 * model.network.loss_scale() * kinks[output][at]);
            bound[at] = static_cast<float>(rounding::stored(
                sum_type, value, errors[output][at] + kink + drift * std::abs(value) + flushed));
        }
    }
    return bounds;
}

}  // namespace nnbench::mlp
