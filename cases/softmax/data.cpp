#include "cases/softmax/data.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cases/hard_patterns.hpp"
#include "cases/sparse_sums.hpp"

namespace nnbench::softmax {
namespace {

enum class Pattern {
    high,        ///< Near +10⁴: the exponential overflows unless the peak is taken away.
    low,         ///< Near −10⁴: it underflows, and a padding or a first peak of zero wins.
    wide,        ///< Both of those.
    late_peak,   ///< In the last column, and so high that the rest vanish.
    rising,      ///< An online kernel rescales its sum at every step.
    masked,      ///< −∞ in a long first stretch, and here and there.
    padded,      ///< The same with the most negative number, as frameworks' masks have it.
    all_padded,  ///< Such a mask throughout, which is below a first peak of −10³⁰.
    flat,        ///< A long sum of like terms.
    ordinary,
};

constexpr Index hard_patterns = static_cast<Index>(Pattern::ordinary);

constexpr const char* peaks_name = "peaks";

/// How many like peaks a row may have, if each is to change the others by several steps.
Index most_peaks(const Capacity& capacity) {
    return std::clamp<Index>(static_cast<Index>(0.125 / capacity.results.step()), 2, 256);
}

SparseSums peaks_of(const Case& problem, const Capacity& capacity) {
    const Index rows = problem.size("rows");
    const Index cols = problem.size("cols");
    return {rows, cols, most_peaks(capacity), rows * cols};
}

class Logits {
public:
    Logits(const Case& problem, const Capacity& capacity, Noise noise)
        : values_(noise.stream("x")),
          rows_(noise.stream("rows")),
          length_(problem.size("cols")),
          scale_(problem.value("scale")),
          // 16-bit arithmetic would lose the differences between larger ones.
          far_(capacity.throughout().holds(format_of(problem.dtype)) && !capacity.has_narrow_sums() ? 1e4
                                                                                                    : 16),
          // Short of that, a first peak of zero does no harm in the range of f32.
          depth_(has_wide_range(capacity.sums) ? 1e4 : far_),
          largest_(format_of(problem.tensor("x").dtype).largest),
          // The logarithm must fit too.
          mask_(-capacity.throughout().largest / std::max(2 * scale_, 1.0) *
                (problem.value("log") != 0 ? 0.5 : 1)),
          // Only powers of two cancel in a fused x·scale − max·scale, however large they are.
          whole_mask_(has_wide_range(capacity.throughout()) && scale_ == power_of_two_in(scale_)
                          ? -power_of_two_in(-mask_)
                          : unscaled(-depth_)) {}

    [[nodiscard]] double at(Index row, Index column, Pattern pattern) const {
        const Index index = row * length_ + column;
        const double noise = values_.bell(index);
        const double level = rows_.uniform(3 * row, -1, 1);
        switch (pattern) {
            case Pattern::high:
                return unscaled(far_ + 2 * noise);
            case Pattern::low:
                return unscaled(-depth_ + 2 * noise);
            case Pattern::wide:
                return unscaled(far_ * values_.uniform(index, -1, 1));
            case Pattern::late_peak:
                return unscaled(noise + (column == length_ - 1 ? 120 : 0));
            case Pattern::rising:
                return unscaled((60 + 40 * level) * static_cast<double>(column) /
                                static_cast<double>(length_));
            case Pattern::masked:
            case Pattern::padded:
                if (!is_masked(row, column)) break;
                return pattern == Pattern::padded ? mask_ : -std::numeric_limits<double>::infinity();
            case Pattern::all_padded:
                return whole_mask_;
            case Pattern::flat:
                return unscaled(level);
            case Pattern::ordinary:
                break;
        }
        // Peaked enough that even a long row has outputs that f16 holds.
        return unscaled(4 * level + rows_.uniform(3 * row + 1, 1, 3) * noise);
    }

    [[nodiscard]] double among_peaks(Index row, Index column, bool is_peak) const {
        return unscaled(values_.uniform(row * length_ + column, -0.125, 0.125) - (is_peak ? 0 : 40));
    }

private:
    [[nodiscard]] double unscaled(double logit) const {
        return std::clamp(logit / scale_, -largest_, largest_);
    }

    /// One column in the row's second half is always open.
    [[nodiscard]] bool is_masked(Index row, Index column) const {
        const Index open = rows_.integer(3 * row + 2, length_ / 2, length_ - 1);
        return column < open || (column > open && values_.bits(~(row * length_ + column)) % 3 == 0);
    }

    Noise values_;
    Noise rows_;
    Index length_;
    double scale_;
    double far_;
    double depth_;
    double largest_;
    double mask_;
    double whole_mask_;
};

}  // namespace

std::vector<Trial> trials(const Case& problem, const Promise& promise) {
    const Capacity capacity = capacity_without_products(problem, promise);
    std::vector<Trial> list;
    if (problem.size("cols") > most_peaks(capacity)) {
        add_series(list, trial_for(problem, capacity, {peaks_name, Trial::Kind::hard}),
                   peaks_of(problem, capacity).trials());
    }
    for (Trial& trial : trials_with_patterns(problem, capacity, problem.size("rows"), hard_patterns))
        list.push_back(std::move(trial));
    return list;
}

Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) {
    const Capacity capacity = Capacity::of(problem, trial);
    const Logits logits(problem, capacity, noise);
    const SparseSums peaks = peaks_of(problem, capacity);
    const SeriesPlace place = place_in_series(trial);
    const bool has_peaks = plain_name(place.series) == peaks_name;
    const Index first = first_pattern(trial, problem.size("rows"));
    const Index length = problem.size("cols");
    Tensors inputs = allocate_inputs(problem);
    inputs.at("x").generate([&](Index index) {
        const Index row = index / length;
        const Index column = index % length;
        if (has_peaks) return logits.among_peaks(row, column, peaks.has_term(place.number, row, column));
        return logits.at(row, column,
                         trial.kind == Trial::Kind::hard ? static_cast<Pattern>((first + row) % hard_patterns)
                                                         : Pattern::ordinary);
    });
    return inputs;
}

}  // namespace nnbench::softmax
