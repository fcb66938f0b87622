#include "references/sampling.hpp"

#include <algorithm>

namespace nnbench {

std::vector<IndexRange> sample_units(Index count, const std::vector<Index>& unit_bytes, Index run,
                                     Noise noise) {
    constexpr Index boundary = Index{1} << 31;
    constexpr Index random_places = 256;
    std::vector<IndexRange> ranges;
    const auto add_around = [&](Index unit) {
        ranges.push_back({std::max<Index>(unit - ceil_div(run, 2), 0), std::min(unit + run / 2 + 1, count)});
    };
    add_around(0);
    add_around(count - 1);
    for (const Index bytes : unit_bytes) {
        for (Index offset = boundary; offset / bytes < count; offset += boundary) add_around(offset / bytes);
    }
    for (Index place = 0; place < random_places; ++place) add_around(noise.integer(place, 0, count - 1));
    return merge_ranges(std::move(ranges));
}

std::vector<IndexRange> merge_ranges(std::vector<IndexRange> ranges) {
    std::ranges::sort(ranges, {}, &IndexRange::begin);
    std::vector<IndexRange> merged;
    for (const IndexRange& range : ranges) {
        if (!merged.empty() && range.begin <= merged.back().end) {
            merged.back().end = std::max(merged.back().end, range.end);
        } else {
            merged.push_back(range);
        }
    }
    return merged;
}

Index total_size(const std::vector<IndexRange>& ranges) {
    Index total = 0;
    for (const IndexRange& range : ranges) total += range.size();
    return total;
}

}  // namespace nnbench
