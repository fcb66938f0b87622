#include "cases/conv/skippable_work.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "references/conv/direction.hpp"

namespace nnbench {
namespace {

/// Lower bounds on what a kernel needs, each as a share of the whole.
struct NeededShares {
    double products = 1;
    double inputs = 1;
    double weights = 1;
    double outputs = 1;
};

/// How many outputs this tap gives an input, and not padding.
Index outputs_reached(const ConvAxis& axis, Index tap) {
    const Index offset = tap * axis.dilation - axis.pad;
    if (offset >= axis.in) return 0;
    const Index first = offset >= 0 ? 0 : ceil_div(-offset, axis.stride);
    const Index last = std::min(axis.out - 1, (axis.in - 1 - offset) / axis.stride);
    return std::max<Index>(last - first + 1, 0);
}

NeededShares needed_shares(const ConvAxis& axis) {
    // Cases are described by the thousand, so a long filter's later taps all count as skippable.
    constexpr Index most_taps = 256;
    // This many taps in a row share no input.
    const Index period = axis.stride / std::gcd(axis.stride, axis.dilation);
    NeededShares needed{0, 0, 0, 0};
    const auto taps = static_cast<double>(axis.filter);
    for (Index tap = 0; tap < std::min(axis.filter, most_taps); ++tap) {
        const auto reached = static_cast<double>(outputs_reached(axis, tap));
        needed.products += reached / static_cast<double>(axis.out) / taps;
        if (tap < period) needed.inputs += reached / static_cast<double>(axis.in);
        if (reached > 0) needed.weights += 1 / taps;
        needed.outputs = std::max(needed.outputs, reached / static_cast<double>(axis.out));
    }
    return needed;
}

}  // namespace

void set_skippable_work(Case& problem, const ConvShape& shape) {
    NeededShares needed;
    for (const ConvAxis& axis : shape.axes) {
        const NeededShares along = needed_shares(axis);
        needed = {needed.products * along.products, needed.inputs * along.inputs,
                  needed.weights * along.weights, needed.outputs * along.outputs};
    }
    const auto unneeded = [](double whole, double share) {
        return std::max(std::round(whole * (1 - share)), 0.0);
    };
    problem.skippable_flops = unneeded(problem.flops, needed.products);
    const auto unread = [&](const char* name, double share) {
        const TensorSpec& spec = problem.tensor(name);
        return spec.is_read() ? unneeded(static_cast<double>(spec.bytes()), share) : 0;
    };
    const auto [x, w, y] = tensor_names(conv_direction(problem));
    problem.skippable_bytes =
        unread(x, needed.inputs) + unread(w, needed.weights) + unread(y, needed.outputs);
}

}  // namespace nnbench
