#include "references/conv/fixed_point.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <mutex>

#include "references/pieces.hpp"
#include "references/widest_vectors.hpp"

namespace nnbench {
namespace {

/// The top and the bottom of some values' bits. Magnitudes are ordered as their bit patterns, NaN last.
class BitSpan {
public:
    void add(double value) {
        constexpr std::uint64_t fraction = (std::uint64_t{1} << 52) - 1;
        const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
        const std::uint64_t upper_bits = (bits & fraction) == 0 ? 0 : bits & (bits - 1);
        const auto lowest_bit =
            std::bit_cast<std::uint64_t>(std::abs(value) - std::bit_cast<double>(upper_bits));
        // A zero wraps round, and so counts for nothing.
        add({bits, lowest_bit - 1});
    }

    void add(const BitSpan& other) {
        largest_bits = std::max(largest_bits, other.largest_bits);
        under_unit_bits = std::min(under_unit_bits, other.under_unit_bits);
    }

    [[nodiscard]] double unit() const {
        return largest_bits == 0 ? 1 : std::bit_cast<double>(under_unit_bits + 1);
    }
    [[nodiscard]] double largest_multiple() const { return std::bit_cast<double>(largest_bits) / unit(); }
    [[nodiscard]] bool fits() const { return largest_multiple() <= std::numeric_limits<std::int16_t>::max(); }

    std::uint64_t largest_bits = 0;
    std::uint64_t under_unit_bits = std::numeric_limits<std::uint64_t>::max();
};

BitSpan span_of_bits(const HostTensor& tensor) {
    BitSpan all;
    std::mutex mutex;
    parallel_for(tensor.elements(), element_grain, [&](Index first, Index end) {
        BitSpan own;
        for (std::array<double, Piece::capacity> storage; first < end && own.fits();
             first += Piece::capacity) {
            const auto values = std::span(storage).first(std::min(Piece::capacity, end - first));
            tensor.load(first, values);
            with_widest_vectors([values, &own](auto /*lanes*/) {
                BitSpan piece;
                for (const double value : values) piece.add(value);
                own.add(piece);
            });
        }
        const std::scoped_lock lock(mutex);
        all.add(own);
    });
    return all;
}

}  // namespace

std::optional<FixedPointTensor> FixedPointTensor::of(const HostTensor& tensor, const ConvIndexing& indexing) {
    const BitSpan bits = span_of_bits(tensor);
    if (!bits.fits()) return std::nullopt;
    FixedPointTensor fixed{bits.unit(), std::max<Index>(std::lround(bits.largest_multiple()), 1),
                           HostArray<std::int16_t>(tensor.elements())};
    // With channels first, a task turns some positions of every channel, which stay in the nearest cache.
    const bool is_turned = indexing.layout == Layout::first;
    const ConvIndexing from = is_turned ? indexing : ConvIndexing{Layout::first, 1, tensor.elements()};
    const Index run = is_turned ? 64 : Piece::capacity;
    const Index runs = ceil_div(from.positions, run);
    const Index items = tensor.elements() / (from.channels * from.positions);
    parallel_for(items * runs, ceil_div(element_grain, run * from.channels), [&](Index task, Index end) {
        const double scale = 1 / fixed.unit;
        for (std::array<double, Piece::capacity> values; task < end; ++task) {
            const Index item = task / runs;
            const Index position = task % runs * run;
            const Index count = std::min(run, from.positions - position);
            std::int16_t* const to = &fixed.multiples[(item * from.positions + position) * from.channels];
            for (Index channel = 0; channel < from.channels; ++channel) {
                tensor.load(from.index(item, channel, position), std::span(values).first(count));
                for (Index at = 0; at < count; ++at)
                    to[at * from.channels + channel] = static_cast<std::int16_t>(values[at] * scale);
            }
        }
    });
    return fixed;
}

}  // namespace nnbench
