#pragma once

#include <cmath>
#include <vector>

#include "harness/core/reference.hpp"
#include "references/mlp/network.hpp"
#include "tests/support/judge.hpp"

namespace nnbench::test {

/// A kernel for either operation in plain serial loops, with its roundings and faults as options.
struct SimulatedMlp {
    enum class Rounding { none, nearest, truncate };

    Rounding rounding = Rounding::nearest;  ///< Of conversions to 16 bits. Sums in f32 round to nearest.
    bool flushes = false;                   ///< Subnormal activations and deltas.
    DType accumulator = DType::f32;
    bool narrows_factors = false;
    bool leaks_by_abs = false;  ///< A leaky ReLU is 0.505·z + 0.495·|z| in f32.
    bool scales_first = false;  ///< The loss scale goes into each term, and not into the sums.
    double backward_leak = mlp::leaky_slope;
    double slope_at_zero = 0;
    bool drops_last_sample = false;
    IndexRange lost_samples;  ///< Left out of the sums over the batch.
    IndexRange lost_inputs;   ///< Left out of each layer's forward sums.
    bool has_bias_gradient = true;
    Index unreturned_output = -1;  ///< Left out of the last layer's backward sums.
    bool overflows = false;        ///< In a last sigmoid or tanh, as a quotient of exponentials in f32 does.

    [[nodiscard]] Outputs run(const Case& problem, const Tensors& inputs) const {
        const mlp::Network network(problem);
        const HostTensor& w = inputs.at("w");
        std::vector<double> y;
        std::vector<double> dw(network.weight_count);
        std::vector<double> db(network.unit_count);
        double loss = 0;
        const double early = scales_first ? round_to(DType::f32, network.loss_scale()) : 1;
        const double late = scales_first ? 1 : network.loss_scale();
        for (Index sample = 0; sample < network.batch - (drops_last_sample ? 1 : 0); ++sample) {
            const auto values = forward(network, inputs, sample);
            y.insert(y.end(), values.back().begin(), values.back().end());
            if (!network.is_training || (sample >= lost_samples.begin && sample < lost_samples.end)) continue;
            std::vector<double> feedback = values.back();
            for (Index output = 0; output < network.outputs; ++output) {
                feedback[output] -= inputs.at("target")[sample * network.outputs + output];
                add(loss, early * feedback[output], feedback[output]);
            }
            for (Index depth = network.hidden; depth >= 0; --depth) {
                const mlp::Layer& layer = network.layers[depth];
                std::vector<double> below(layer.inputs);
                for (Index output = 0; output < layer.outputs; ++output) {
                    const double delta = store(
                        network.dtype, feedback[output] * slope(layer.activation, values[depth + 1][output]));
                    if (has_bias_gradient) add(db[layer.first_bias + output], delta, early);
                    for (Index input = 0; input < layer.inputs; ++input) {
                        add(dw[layer.weight(output, input)], early * delta, values[depth][input]);
                        if (depth < network.hidden || output != unreturned_output)
                            add(below[input], delta, w[layer.weight(output, input)]);
                    }
                }
                feedback = below;
            }
        }
        for (double& value : dw) value *= 2 * late;
        for (double& value : db) value *= 2 * late;
        return {{"y", y}, {"loss", {loss * late}}, {"dw", dw}, {"db", db}};
    }

    [[nodiscard]] std::vector<std::vector<double>> forward(const mlp::Network& network, const Tensors& inputs,
                                                           Index sample) const {
        const HostTensor& w = inputs.at("w");
        std::vector<std::vector<double>> values{std::vector<double>(network.inputs)};
        inputs.at("x").load(sample * network.inputs, values.back());
        for (const mlp::Layer& layer : network.layers) {
            std::vector<double> next;
            for (Index output = 0; output < layer.outputs; ++output) {
                double sum = network.has_bias ? inputs.at("b")[layer.first_bias + output] : 0;
                for (Index input = 0; input < layer.inputs; ++input) {
                    if (input < lost_inputs.begin || input >= lost_inputs.end)
                        add(sum, w[layer.weight(output, input)], values.back()[input]);
                }
                if (overflows && &layer == &network.layers.back() && sum > 89) sum = NAN;
                next.push_back(store(network.dtype, activate(layer.activation, sum)));
            }
            values.push_back(next);
        }
        return values;
    }

    [[nodiscard]] double store(DType dtype, double value) const {
        if (rounding == Rounding::none) return value;
        if (flushes && std::abs(value) < format_of(dtype).smallest_normal) return 0;
        if (rounding == Rounding::nearest || dtype == DType::f32 || value == 0) return round_to(dtype, value);
        const double step = format_of(dtype).spacing(value);
        return std::trunc(value / step) * step;
    }

    void add(double& sum, double left, double right) const {
        sum += narrows_factors ? round_to(DType::f16, left) * round_to(DType::f16, right) : left * right;
        if (rounding != Rounding::none) sum = round_to(accumulator, sum);
    }

    /// A ReLU gives -0 for a negative argument, so that `slope` can tell it from 0.
    [[nodiscard]] double activate(mlp::Activation activation, double z) const {
        using enum mlp::Activation;
        if (activation == leaky_relu && leaks_by_abs)
            return round_to(DType::f32, 0.505F * z) + round_to(DType::f32, 0.495F * std::abs(z));
        if (activation == sigmoid) return 1 / (1 + std::exp(-z));
        if (activation == tanh) return std::tanh(z);
        return z > 0 || activation == identity ? z : activation == relu ? 0 * z : 0.01 * z;
    }

    [[nodiscard]] double slope(mlp::Activation activation, double output) const {
        using enum mlp::Activation;
        if (activation == sigmoid) return output * (1 - output);
        if (activation == tanh) return 1 - output * output;
        if (output > 0 || activation == identity) return 1;
        if (activation == leaky_relu && leaks_by_abs) return 0.505F - 0.495F;
        return activation == leaky_relu ? backward_leak : std::signbit(output) ? 0 : slope_at_zero;
    }
};

inline Simulation run_whole(const Case& problem, SimulatedMlp kernel) {
    return [&problem, kernel](const Tensors& inputs) { return kernel.run(problem, inputs); };
}

inline double error_ratio(const Case& problem, const SimulatedMlp& kernel) {
    return worst_error_ratio(problem, run_whole(problem, kernel));
}

}  // namespace nnbench::test
