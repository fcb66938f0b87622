#include "cases/norm/data.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cases/hard_patterns.hpp"
#include "cases/norm/shape.hpp"
#include "references/rounding.hpp"

namespace nnbench::norm {
namespace {

enum class Pattern {
    large_mean,  ///< E[x²] − E[x]² cancels.
    constant,    ///< The variance is zero, and must not come out negative.
    near_eps,    ///< The variance is about eps, which shows where eps is added.
    outliers,    ///< Their squares overflow f16.
    long_sum,    ///< Positive values, whose sum an f16 accumulator cannot follow.
    ordinary,
};

constexpr Index hard_patterns = static_cast<Index>(Pattern::ordinary);

/// The β of successive channels in hard data, where an activation overflows or is cut short.
/// Zero leaves a channel ordinary. The length is prime, so that each meets every lane of a vector.
constexpr std::array<double, 11> hard_shifts{0, 100, -100, 0, 20, -20, 0, 12, -12, 0, 0};

/// The other patterns overflow f16's sums or squares, or rest on an eps that it would flush.
bool suits_f16(Pattern pattern, const Shape& shape) {
    if (shape.eps < rounding::smallest_normal(DType::f16)) return false;
    // The squared deviations average up to 4·eps.
    const bool squares_fit = shape.eps * static_cast<double>(shape.group_size()) <= 0x1p11;
    return pattern == Pattern::constant || (pattern == Pattern::near_eps && squares_fit);
}

class Generator {
public:
    Generator(const Shape& shape, DType dtype, Noise noise)
        : values_(noise.stream("x")),
          groups_(noise.stream("groups")),
          channels_(noise.stream("channels")),
          group_size_(shape.group_size()),
          ramp_(1 / static_cast<double>(group_size_)),
          eps_root_(std::sqrt(shape.eps)),
          // Past 2^24 a serial f32 sum drops whole deviations, and the bound that allows it says nothing.
          largest_mean_(std::clamp(0x1p24 * ramp_, 4.0, dtype == DType::f16 ? 1e3 : 1e4)) {}

    [[nodiscard]] double at(Index index, const Cursor& cursor, Pattern pattern) const {
        const double noise = values_.bell(index);
        const double level = groups_.uniform(2 * cursor.group(), -1, 1);
        const double spread = groups_.uniform(2 * cursor.group() + 1, 0.5, 2);
        switch (pattern) {
            case Pattern::large_mean:
                return largest_mean_ * (0.7 * level + std::copysign(0.3, level)) + noise;
            case Pattern::constant:
                return level;
            case Pattern::near_eps:
                return eps_root_ * (level + spread * noise);
            case Pattern::outliers:
                if (cursor.member() == group_size_ - 1 || values_.bits(~index) % 61 == 0)
                    return std::copysign(300 + 1000 * std::abs(noise), noise);
                return level + noise;
            case Pattern::long_sum:
                return 100 + 20 * (level + noise);
            case Pattern::ordinary:
                break;
        }
        // Channels differ, and the values climb through the group, so that no part of it stands for the
        // whole.
        return level + spread * (noise + channels_.uniform(cursor.channel(), -0.5, 0.5) +
                                 static_cast<double>(cursor.member()) * ramp_ - 0.5);
    }

private:
    Noise values_;
    Noise groups_;
    Noise channels_;
    Index group_size_;
    double ramp_;
    double eps_root_;
    double largest_mean_;
};

}  // namespace

std::vector<Trial> trials(const Case& problem, const Promise& promise) {
    return trials_with_patterns(promise, shape_of(problem).total_groups(), hard_patterns);
}

Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) {
    const Shape shape = shape_of(problem);
    const Generator generator(shape, problem.dtype, noise);
    const bool is_hard = trial.kind == Trial::Kind::hard;
    const Index first = first_pattern(trial, shape.total_groups());
    std::array<Pattern, hard_patterns> patterns{};
    for (Index turn = 0; turn < hard_patterns; ++turn) {
        const auto pattern = static_cast<Pattern>((first + turn) % hard_patterns);
        const bool applies = is_hard && (!is_for_f16(trial) || suits_f16(pattern, shape));
        patterns[turn] = applies ? pattern : Pattern::ordinary;
    }
    Tensors inputs = allocate_inputs(problem);

    HostTensor& x = inputs.at("x");
    parallel_for(shape.elements(), element_grain, [&](Index begin, Index end) {
        Cursor cursor(shape, begin);
        for (Index index = begin; index < end; ++index, cursor.advance()) {
            const double value = generator.at(index, cursor, patterns[cursor.group() % hard_patterns]);
            // A device may flush a denormal input, which would only loosen the bound.
            x.set(index, std::abs(value) < rounding::smallest_normal(problem.dtype) ? 0 : value);
        }
    });
    inputs.at("gamma").generate([gains = noise.stream("gamma")](Index channel) {
        const double gain = gains.uniform(channel, -1, 1);
        return gain + std::copysign(0.5, gain);
    });
    inputs.at("beta").generate([&, shifts = noise.stream("beta")](Index channel) {
        return shifts.uniform(channel, -1, 1) + (is_hard ? hard_shifts[channel % hard_shifts.size()] : 0);
    });
    return inputs;
}

}  // namespace nnbench::norm
