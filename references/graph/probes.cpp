#include "references/graph/probes.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "harness/core/random.hpp"

namespace nnbench::graph {
namespace {

/// Noise of a whole step, times this, is 14 deviations of a rounding.
constexpr double probe_safety = 3;
/// Of a rounding's size, the part that has the sign of the value in every element, as truncation has.
constexpr double drift_share = 0.5;
/// The part that depends on an addend alone: numbers on one grid all lose the same bits of what is added.
constexpr double addend_share = 0.2;

using Draws = std::array<double, probe_count>;

/// Values that round alike get the same draws, since constant data repeats its errors.
Draws draws_for(Noise noise, double value, const NumberFormat& format) {
    const int dropped = std::numeric_limits<double>::digits - format.significand_bits;
    const std::uint64_t half = std::uint64_t{1} << (dropped - 1);
    std::uint64_t bits =
        noise.bits(static_cast<Index>((std::bit_cast<std::uint64_t>(value) + half) >> dropped));
    Draws draws;
    for (double& draw : draws) {
        // Sizes from 0.6 to 1.35: none is near zero, and two seldom cancel.
        draw = ((bits & 0x80) != 0 ? 1 : -1) * (0.6 + static_cast<double>(bits & 0x7f) * (0.75 / 127));
        bits >>= 8;
    }
    return draws;
}

}  // namespace

void disturb(Probes& probes, const Disturbance& disturbance, Index serial) {
    const Numbers values = disturbance.values;
    while (std::ssize(probes) < probe_count)
        probes.push_back(generate(std::ssize(values), [&](Index at) { return values[at]; }));
    // The rows of a Hadamard matrix keep the drifts of eight steps apart. In probe 0 every step drifts.
    Draws drifts;
    for (Index probe = 0; probe < probe_count; ++probe)
        drifts[probe] =
            std::popcount(static_cast<unsigned>(serial & probe)) % 2 == 0 ? -drift_share : drift_share;
    const Noise of_values(serial);
    const Noise of_addends = of_values.stream("addends");

    parallel_for(std::ssize(values), element_grain / 8, [&](Index begin, Index end) {
        for (Index at = begin; at < end; ++at) {
            const double value = values[at];
            const double arithmetic = disturbance.arithmetic.empty() ? 0 : disturbance.arithmetic[at];
            const double rounding = disturbance.rounding.empty() ? 0 : disturbance.rounding[at];
            if (arithmetic + rounding == 0) continue;
            // Beyond its last rounding, the bound on the arithmetic has a safety factor of its own.
            const double last = std::min(arithmetic, disturbance.accumulator.step() * std::abs(value));
            const double size = rounding + last + (arithmetic - last) / probe_safety;
            const Draws draws = draws_for(of_values, value, disturbance.held);
            for (Index probe = 0; probe < probe_count; ++probe)
                probes[probe][at] += size * (draws[probe] + std::copysign(1.0, value) * drifts[probe]);
            for (Index probe = 0; !disturbance.shared.empty() && probe < probe_count; ++probe)
                probes[probe][at] += std::copysign(disturbance.shared[at] / probe_safety, drifts[probe]);
            for (const Array& addend : disturbance.addends) {
                const double lost = addend_share * (rounding + last);
                const Draws shared = draws_for(of_addends, addend[at], disturbance.held);
                for (Index probe = 0; probe < probe_count; ++probe) probes[probe][at] += lost * shared[probe];
            }
        }
    });
}

double probed_error(const Probes& probes, Index position, double value) {
    double squares = 0;
    for (const Array& probe : probes) squares += (probe[position] - value) * (probe[position] - value);
    if (std::isnan(squares)) return std::numeric_limits<double>::infinity();
    return probe_safety * std::sqrt(squares / probe_count);
}

}  // namespace nnbench::graph
