#include "cases/mlp/thin_data.hpp"

#include <algorithm>
#include <cmath>

#include "cases/trial_series.hpp"

namespace nnbench::mlp {
namespace {

struct Thinning {
    Index widest_dense = 0;  ///< The other trials show a tile of a layer up to this wide.
    Index most_units =
        0;  ///< With random signs, one of this many terms is several times the bound on their sum.
};

Thinning thinning_for(const Capacity& capacity) {
    if (capacity.has_narrow_sums())
        return {capacity.sums.integer_range() / 8, capacity.sums.integer_range() / 32};
    const Index integers = std::min<Index>(capacity.throughout().integer_range(), 2048);
    return {integers * integers / 256, std::max<Index>(integers * integers / 4096, 32)};
}

}  // namespace

Index thin_trials(const Network& network, const Capacity& capacity) {
    const Thinning thinning = thinning_for(capacity);
    if (network.widest <= thinning.widest_dense) return 0;
    return std::min<Index>(Deal::hands_for(network.widest, thinning.most_units), 8);
}

void thin_out(const Network& network, const Capacity& capacity, Index trial, Index fed_outputs,
              HostTensor& w) {
    const auto kept_units = [&](Index units, Index most) {
        const Index hands = std::min(thin_trials(network, capacity), ceil_div(units, most));
        const Deal deal(units, hands, most);
        std::vector<bool> is_kept(units);
        for (Index number = 0; number < deal.size(trial % hands); ++number)
            is_kept[deal.term(trial % hands, number)] = true;
        return is_kept;
    };
    const Index most = thinning_for(capacity).most_units;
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
