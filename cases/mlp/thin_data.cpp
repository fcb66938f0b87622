#include "cases/mlp/thin_data.hpp"

#include <algorithm>
#include <cmath>

#include "cases/trial_series.hpp"

namespace nnbench::mlp {
namespace {

/// With random signs, one of this many terms is several times the bound on their sum.
Index most_units(bool sums_in_f16) {
    return sums_in_f16 ? 64 : 1024;
}

}  // namespace

Index thin_trials(const Network& network, bool sums_in_f16) {
    if (network.widest <= (sums_in_f16 ? 256 : 16'384)) return 0;
    return std::min<Index>(Deal::hands_for(network.widest, most_units(sums_in_f16)), 8);
}

void thin_out(const Network& network, bool sums_in_f16, Index trial, Index fed_outputs, HostTensor& w) {
    const auto kept_units = [&](Index units, Index most) {
        const Index hands = std::min(thin_trials(network, sums_in_f16), ceil_div(units, most));
        const Deal deal(units, hands, most);
        std::vector<bool> is_kept(units);
        for (Index number = 0; number < deal.size(trial % hands); ++number)
            is_kept[deal.term(trial % hands, number)] = true;
        return is_kept;
    };
    const Index most = most_units(sums_in_f16);
    for (const Layer& layer : network.layers) {
        const auto inputs = kept_units(layer.inputs, most);
        const auto outputs =
            kept_units(layer.outputs, &layer == &network.layers.back() ? std::min(most, fed_outputs) : most);
        const double gain = std::sqrt(static_cast<double>(layer.inputs) /
                                      static_cast<double>(std::ranges::count(inputs, true)));
        for (Index output = 0; output < layer.outputs; ++output) {
            for (Index input = 0; input < layer.inputs; ++input) {
                const Index at = layer.weight(output, input);
                w.set(at, outputs[output] && inputs[input] ? gain * w[at] : 0);
            }
        }
    }
}

}  // namespace nnbench::mlp
