#include "references/mlp/gradient_errors.hpp"

namespace nnbench::mlp {

void add_linear_errors(const LayerValues& layer, const FactorErrors& errors, double share, Totals& totals,
                       Totals& kinks) {
    const Array input = layer.input.abs() + errors.input;
    const Array delta = errors.delta + share * layer.delta.abs();
    add_outer_product(delta, input, totals.weights[errors.depth]);
    // The first layer's input has no error unless it is subnormal.
    if (!errors.input.isZero(0))
        add_outer_product(layer.delta.abs(), errors.input, totals.weights[errors.depth]);
    add_row_sums(delta, totals.biases[errors.depth]);
    add_outer_product(errors.kinks.squares, columns_of(input, errors.kinks.samples).square(),
                      kinks.weights[errors.depth]);
    add_row_sums(errors.kinks.squares, kinks.biases[errors.depth]);
}

Bounds stored_gradient_bounds(const Network& network, const std::vector<Expected>& outputs,
                              const Totals& linear, const Totals& squares, Index terms,
                              const Arithmetic& arithmetic) {
    const auto errors = linear.tensors(network);
    const auto variances = squares.tensors(network);
    // A serial sum of equal terms rounds the same way each time.
    const double drift =
        static_cast<double>(std::min(terms, Index{1} << 16)) / 4 * format_of(DType::f32).step();
    // Each sample's product may be flushed to zero, even where their sum is normal.
    const double flushed = static_cast<double>(network.batch) * format_of(DType::f32).smallest_normal;
    Bounds bounds;
    for (std::size_t output = 0; output < errors.size(); ++output) {
        HostArray<float>& bound = bounds.emplace_back(errors[output].size());
        for (std::size_t at = 0; at < bound.size(); ++at) {
            const double value = outputs[output].values[at];
            // The squares have been scaled once, and need it twice.
            const double independent =
                kink_safety * std::sqrt(2 * network.loss_scale() * variances[output][at]);
            const double error = errors[output][at] + independent + drift * std::abs(value) + flushed;
            bound[at] =
                static_cast<float>(rules::store<double>(arithmetic.accumulator(), {value, error}).error);
        }
    }
    return bounds;
}

}  // namespace nnbench::mlp
