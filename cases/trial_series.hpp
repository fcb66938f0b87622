#pragma once

#include <string_view>
#include <vector>

#include "harness/core/operation.hpp"

// Trials that share out what one of them cannot hold. They are named NAME, NAME-2, NAME-3 and so on.
namespace nnbench {

/// A sum that is too long to show each of its terms is thinned to one term in this many. No tile of 16 is
/// then empty, and being prime, it meets every lane and channel.
inline constexpr Index finest_stride = 13;

void add_series(std::vector<Trial>& trials, const Trial& first, Index count);

struct SeriesPlace {
    std::string_view series;  ///< The first trial's name.
    Index number = 0;         ///< From 0.
};

/// A trial that stands alone is the first of its own series.
SeriesPlace place_in_series(const Trial& trial);

/// Shares out the terms of a long sum among `hands`, none of which gets more than `most`. Every `stride`-th
/// term, counted from the last, goes to the next hand in turn. So a tile of `stride` terms or more has one in
/// some hand, and in a short tile no hand has two that could cancel.
class Deal {
public:
    Deal(Index terms, Index hands, Index most)
        : terms_(terms), hands_(hands), stride_(ceil_div(terms, hands * most) | 1) {}

    /// How many hands it takes to reach `stride`.
    static Index hands_for(Index terms, Index most, Index stride = finest_stride) {
        return ceil_div(terms, most * stride);
    }

    [[nodiscard]] Index size(Index hand) const { return ceil_div(ceil_div(terms_, stride_) - hand, hands_); }
    /// The hand's term with this number, from the last.
    [[nodiscard]] Index term(Index hand, Index number) const {
        return terms_ - 1 - (number * hands_ + hand) * stride_;
    }
    /// The reverse, or -1 if the hand does not have the term.
    [[nodiscard]] Index number(Index hand, Index term) const {
        const Index distance = terms_ - 1 - term - hand * stride_;
        return distance >= 0 && distance % (hands_ * stride_) == 0 ? distance / (hands_ * stride_) : -1;
    }

private:
    Index terms_;
    Index hands_;
    Index stride_;
};

}  // namespace nnbench
