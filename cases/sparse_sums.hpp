#pragma once

#include <algorithm>

#include "cases/trial_series.hpp"

namespace nnbench {

/// For `sums` parallel sums of `terms` terms each, whose bounds would hide a lost tile. In these trials no
/// sum has more than `most` terms that are not zero, so each one shows, and the sums share out the places.
class SparseSums {
public:
    /// A trial costs `elements`, which limits how many there are.
    SparseSums(Index sums, Index terms, Index most, Index elements)
        : sums_(sums),
          trials_(std::min(ceil_div(Deal::hands_for(terms, most), sums),
                           std::clamp<Index>(most_elements / elements, 1, most_trials))),
          // Twice what all the terms need, so that every sum has zeros too.
          hands_(std::min(sums * trials_, 2 * ceil_div(terms, most))),
          deal_(terms, hands_, most) {}

    [[nodiscard]] Index trials() const { return trials_; }

    [[nodiscard]] bool has_term(Index trial, Index sum, Index term) const {
        return deal_.number((trial * sums_ + sum) % hands_, term) >= 0;
    }

private:
    static constexpr Index most_elements = Index{1} << 21;
    static constexpr Index most_trials = 32;

    Index sums_;
    Index trials_;
    Index hands_;
    Deal deal_;
};

}  // namespace nnbench
