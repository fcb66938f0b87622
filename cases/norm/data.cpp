#include "cases/norm/data.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cases/hard_patterns.hpp"
#include "cases/norm/affine_data.hpp"
#include "cases/norm/spikes.hpp"
#include "references/norm/shape.hpp"
#include "references/pieces.hpp"
#include "references/widest_vectors.hpp"

namespace nnbench::norm {
namespace {

enum class Pattern {
    large_mean,  ///< E[x²] − E[x]² cancels.
    constant,    ///< The variance is zero, and must not come out negative.
    near_eps,    ///< The variance is about eps, which shows where eps is added.
    outliers,    ///< Their squares overflow f16.
    long_sum,    ///< Positive values, whose sum a 16-bit accumulator cannot follow.
    dead,        ///< All zeros, or mostly zeros and some channels wholly, as after a ReLU.
    largest,     ///< Both signs near the top of x's range, or of what f32 can square and sum.
    ordinary,
};

constexpr Index hard_patterns = static_cast<Index>(Pattern::ordinary);

constexpr const char* spikes_name = "spikes";

/// The other patterns overflow or stall 16-bit sums, or rest on an eps that they would flush.
bool suits_narrow_sums(Pattern pattern, const Shape& shape, const NumberFormat& sums) {
    if (shape.eps < sums.smallest_normal) return false;
    // The squared deviations average up to 4·eps.
    const bool squares_fit = shape.eps * static_cast<double>(shape.group_size()) <= sums.largest / 32;
    return pattern == Pattern::constant || pattern == Pattern::dead ||
           (pattern == Pattern::near_eps && squares_fit);
}

/// What the elements of a group share.
struct Group {
    Pattern pattern;
    double level;
    double spread;
};

class Generator {
public:
    Generator(const Shape& shape, const NumberFormat& x, Noise noise)
        : values_(noise.stream("x")),
          groups_(noise.stream("groups")),
          channel_levels_(shape.channels),
          group_size_(shape.group_size()),
          ramp_(1 / static_cast<double>(group_size_)),
          eps_root_(std::sqrt(shape.eps)),
          // Past 2^24 a serial f32 sum drops whole deviations, and the bound that allows it says nothing.
          largest_mean_(std::clamp(0x1p24 * ramp_, 4.0, x.holds(format_of(DType::f32)) ? 1e4 : 1e3)),
          // A merge of two parts may multiply a squared gap by both their counts.
          top_(std::min(x.largest, 0x1p61 * ramp_)) {
        const Noise channels = noise.stream("channels");
        for (Index channel = 0; channel < shape.channels; ++channel)
            channel_levels_[channel] = channels.uniform(channel, -0.5, 0.5);
    }

    [[nodiscard]] Group group(Index number, Pattern pattern) const {
        return {pattern, groups_.uniform(2 * number, -1, 1), groups_.uniform(2 * number + 1, 0.5, 2)};
    }

    /// Of the elements from `first` on.
    void draw_noise(Index first, std::span<double> noise) const {
        with_widest_vectors([stream = values_, first, noise](auto /*lanes*/) {
            for (Index i = 0; i < std::ssize(noise); ++i) noise[i] = stream.bell(first + i);
        });
    }

    [[nodiscard]] double at(Index index, double noise, const Cursor& cursor, const Group& group) const {
        const auto [pattern, level, spread] = group;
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
            case Pattern::dead:
                return level < 0 || cursor.channel() % 3 == 1 ? 0 : spread * std::max(noise, 0.0);
            case Pattern::largest:
                return std::copysign(top_ * std::min(values_.uniform(~index, 0.5, 1.1), 1.0), noise + level);
            case Pattern::ordinary:
                break;
        }
        // Channels differ, and the values climb through the group, so that no part of it stands for the
        // whole.
        return level + spread * (noise + channel_levels_[cursor.channel()] +
                                 static_cast<double>(cursor.member()) * ramp_ - 0.5);
    }

private:
    Noise values_;
    Noise groups_;
    std::vector<double> channel_levels_;
    Index group_size_;
    double ramp_;
    double eps_root_;
    double largest_mean_;
    double top_;
};

}  // namespace

std::vector<Trial> trials(const Case& problem, const Promise& promise) {
    const Shape shape = shape_of(problem);
    const Capacity capacity = capacity_without_products(problem, promise);
    std::vector<Trial> list;
    add_series(list, trial_for(problem, capacity, {spikes_name, Trial::Kind::hard}),
               Spikes(shape, capacity, hard_patterns).trials());
    for (Trial& trial : trials_with_patterns(problem, capacity, shape.total_groups(), hard_patterns))
        list.push_back(std::move(trial));
    return list;
}

Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) {
    const Shape shape = shape_of(problem);
    const NumberFormat x_format = format_of(problem.tensor("x").dtype);
    const Generator generator(shape, x_format, noise);
    const auto [series, number] = place_in_series(trial);
    const bool is_all_spikes = series.starts_with(spikes_name);
    const bool is_hard = trial.kind == Trial::Kind::hard && !is_all_spikes;
    const Capacity capacity = Capacity::of(problem, trial);
    const Spikes spikes(shape, capacity, hard_patterns);
    const auto spike_share = [&](Index group) {
        if (is_all_spikes) return spikes.share_in_own_trial(number, group);
        return is_hard ? spikes.share_in_hard_trial(group) : -1;
    };
    const Noise spike_noise = noise.stream("spikes");
    const Index first = first_pattern(trial, shape.total_groups());
    std::array<Pattern, hard_patterns> patterns{};
    for (Index turn = 0; turn < hard_patterns; ++turn) {
        const auto pattern = static_cast<Pattern>((first + turn) % hard_patterns);
        const bool applies =
            is_hard && (!capacity.has_narrow_sums() || suits_narrow_sums(pattern, shape, capacity.sums));
        patterns[turn] = applies ? pattern : Pattern::ordinary;
    }
    Tensors inputs = allocate_inputs(problem);

    HostTensor& x = inputs.at("x");
    for_each_piece({{0, shape.elements()}}, [&](const Piece& piece) {
        std::array<double, Piece::capacity> storage;
        const std::span values = std::span(storage).first(piece.size);
        generator.draw_noise(piece.first, values);
        Cursor cursor(shape, piece.first);
        for_each_run(
            shape, piece.first, piece.first + piece.size, [&](Index group_number, Index begin, Index size) {
                const Index share = spike_share(group_number);
                const Group group = generator.group(group_number, patterns[group_number % hard_patterns]);
                for (Index index = begin; index < begin + size; ++index, cursor.advance()) {
                    double& value = values[index - piece.first];
                    value = share >= 0 ? spikes.at(share, cursor.place(), spike_noise)
                                       : generator.at(index, value, cursor, group);
                }
            });
        // A device may flush a denormal input, which would only loosen the bound.
        for (const double least = x_format.smallest_normal; double& value : values)
            value = std::abs(value) < least ? 0 : value;
        x.store(piece.first, values);
    });
    // Where the arithmetic has no more range than y, it may need twice u.
    fill_affine(inputs, is_hard, std::min(0.75 * capacity.results.largest, 0.4 * capacity.sums.largest),
                noise);
    return inputs;
}

}  // namespace nnbench::norm
