#include "cases/norm/spikes.hpp"

#include <algorithm>
#include <cmath>

namespace nnbench::norm {
namespace {

/// A running mean is rounded at every element, zero or not. That takes a third of one of this many spikes.
Index most_spikes(Index size, const NumberFormat& sums) {
    const double walk = 2 * std::sqrt(static_cast<double>(size)) * sums.step();
    return std::clamp<Index>(static_cast<Index>(0.3 / walk), 2, 2048);
}

}  // namespace

Spikes::Spikes(const Shape& shape, const Capacity& capacity, Index patterns)
    : groups_(shape.total_groups()),
      size_(shape.group_size()),
      patterns_(patterns),
      // Far above the root of any eps, but for f16 sums, which must hold their squares.
      height_(capacity.sums.largest < 0x1p40 ? 48 : 4096),
      most_(most_spikes(size_, capacity.sums)) {
    // Ordinary data shows a tile in shorter groups. In narrow sums, nothing can be checked in longer ones.
    const Index integers = capacity.sums.integer_range();
    if (size_ <= std::min<Index>(integers / 16, 8192) || (capacity.has_narrow_sums() && size_ > 4 * integers))
        return;
    const Index half = ceil_div(size_, 2);
    const Index wanted = Deal::hands_for(half, most_);
    Index shares =
        groups_ / (2 * patterns) * patterns + std::max<Index>(groups_ % (2 * patterns) - patterns, 0);
    const bool is_huge = shape.elements() > Index{1} << 26;
    if (shares / 2 < (is_huge ? 1 : Deal::hands_for(half, most_, 63))) {
        const auto trials_for = [&](Index stride, Index most_elements) {
            return std::min(ceil_div(2 * Deal::hands_for(half, most_, stride), groups_),
                            std::clamp<Index>(most_elements / shape.elements(), ceil_div(2, groups_), 64));
        };
        // Each costs a reference, so the finest stride is only for small cases.
        trials_ = std::max(trials_for(finest_stride, Index{1} << 20), trials_for(63, Index{1} << 23));
        shares = trials_ * groups_;
    }
    hands_ = std::min(wanted, shares / 2);
}

Index Spikes::share_in_hard_trial(Index group) const {
    if (hands_ == 0 || trials_ > 0 || group / patterns_ % 2 == 0) return -1;
    return (group / (2 * patterns_) * patterns_ + group % patterns_) % (2 * hands_);
}

Index Spikes::share_in_own_trial(Index trial, Index group) const {
    return (trial * groups_ + group) % (2 * hands_);
}

double Spikes::at(Index share, Index place, Noise noise) const {
    const Index half = ceil_div(size_, 2);
    const Index term = place - (share % 2 == 0 ? size_ - half : 0);
    if (term < 0 || term >= half) return 0;
    const Deal deal(half, hands_, most_);
    const Index number = deal.number(share / 2, term);
    if (number < 0) return 0;
    // Neighbours cancel, so the mean is 0, the zeros have no deviation, and a running mean stays small.
    const Index count = deal.size(share / 2);
    const bool is_in_triple = count % 2 == 1 && count > 1 && number >= count - 3;
    const Index set = share * most_ + (is_in_triple ? count - 3 : number) / 2;
    const double draw = noise.uniform(set, -0.1, 0.1);
    const double value = height_ * (draw + std::copysign(0.9, draw));
    if (is_in_triple) return number == count - 2 ? -2 * value : value;
    return number % 2 == 0 ? value : -value;
}

}  // namespace nnbench::norm
