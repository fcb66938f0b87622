#pragma once

#include "cases/capacity.hpp"
#include "cases/trial_series.hpp"
#include "references/norm/shape.hpp"

namespace nnbench::norm {

/// The bounds on a long group's statistics can hide a tile of it. So some groups are zero but for a few
/// spikes, each of which shows in the mean and in the variance, and they share out the places between them.
class Spikes {
public:
    /// The hard trial deals out `patterns` other patterns, and has room for spikes in every second round.
    Spikes(const Shape& shape, const Capacity& capacity, Index patterns);

    /// The trials of their own that they need.
    [[nodiscard]] Index trials() const { return trials_; }
    /// Which share a group has in the hard trial, or -1.
    [[nodiscard]] Index share_in_hard_trial(Index group) const;
    [[nodiscard]] Index share_in_own_trial(Index trial, Index group) const;

    /// `place` counts a group's elements in memory order.
    [[nodiscard]] double at(Index share, Index place, Noise noise) const;

private:
    Index groups_;
    Index size_;
    Index patterns_;
    double height_;
    Index most_;
    Index trials_ = 0;
    /// Each half of a group is dealt to as many hands. An empty half tells a lost tile from a lost count.
    Index hands_ = 0;
};

}  // namespace nnbench::norm
