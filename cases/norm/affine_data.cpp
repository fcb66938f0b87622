#include "cases/norm/affine_data.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace nnbench::norm {
namespace {

/// The β of successive channels in hard data, where an activation overflows or is cut short. Zero leaves a
/// channel ordinary. The length is prime, so that each meets every lane of a vector.
double hard_beta(Index channel, double ordinary, double top) {
    const std::array<double, 17> shifts{0, 100, -100, 0, 20, -20, 0, 12, -12, 0, 0, top, -top, 0, 0, 0, 0};
    const double shift = shifts[channel % shifts.size()];
    // The product keeps the sign, as a mask does.
    return shift == 0 && channel > 0 && channel % 3 == 0 ? 0 * ordinary : ordinary + shift;
}

/// What training leaves of γ: channels that are shut, fading, untouched or loud, and a whole block that is
/// shut.
double hard_gamma(Index channel, Index channels, double ordinary, Noise noise) {
    constexpr Index period = 13;
    if (channels >= 32 && channel >= channels / 2 && channel < channels - channels / 4) return 0;
    switch ((channel + period - noise.integer(0, 0, std::clamp<Index>(channels, 2, period) - 1)) % period) {
        case 0:
            return 0 * ordinary;
        case 3:
            return 1e-8 * ordinary;
        case 5:
            return 1;
        case 8:
            return 32 * ordinary;
        default:
            return ordinary;
    }
}

}  // namespace

void fill_affine(Tensors& inputs, bool is_hard, double largest_beta, Noise noise) {
    if (inputs.contains("gamma")) {
        HostTensor& gamma = inputs.at("gamma");
        gamma.generate([&, gains = noise.stream("gamma"), turn = noise.stream("shut")](Index channel) {
            const double draw = gains.uniform(channel, -1, 1);
            const double gain = draw + std::copysign(0.5, draw);
            return is_hard ? hard_gamma(channel, gamma.elements(), gain, turn) : gain;
        });
    }
    if (inputs.contains("beta")) {
        HostTensor& beta = inputs.at("beta");
        const double top = std::min(largest_beta, 0.75 * format_of(beta.spec().dtype).largest);
        beta.generate([&, shifts = noise.stream("beta")](Index channel) {
            const double shift = shifts.uniform(channel, -1, 1);
            return is_hard ? hard_beta(channel, shift, top) : shift;
        });
    }
}

}  // namespace nnbench::norm
