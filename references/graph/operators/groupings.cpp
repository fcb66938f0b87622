#include <limits>

#include "references/graph/operators/folds.hpp"

namespace nnbench::graph {
namespace {

/// Calls `use(identity, combine)`. A NaN prevails.
template <typename Use>
Array with_combination(Combine combine, const Use& use) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    switch (combine) {
        case Combine::sum:
            return use(0.0, std::plus());
        case Combine::product:
            return use(1.0, std::multiplies());
        case Combine::maximum:
            return use(-infinity, [](double x, double y) { return x < y || std::isnan(y) ? y : x; });
        case Combine::minimum:
            return use(infinity, [](double x, double y) { return x > y || std::isnan(y) ? y : x; });
    }
    std::unreachable();
}

Array fold_axis(Numbers values, const Shape& shape, const Window& window, Combine combine) {
    const Index lines = element_count(shape, 0, window.axis) * window.count;
    const Index inner = element_count(shape, window.axis + 1, std::ssize(shape));
    return with_combination(combine, [&](double identity, const auto& with) {
        Array results(lines * inner, identity);
        parallel_for(lines, ceil_div(element_grain, std::max<Index>(inner * window.taps, 1)),
                     [&](Index begin, Index end) {
                         for (Index line = begin; line < end; ++line) {
                             const Index number = line % window.count;
                             const IndexRange taps = window.taps_within(number, 0, window.size);
                             double* const into = results.data() + line * inner;
                             for (Index tap = taps.begin; tap < taps.end; ++tap) {
                                 const double* from =
                                     values.data() +
                                     (line / window.count * window.size + window.place(number, tap)) * inner;
                                 for (Index at = 0; at < inner; ++at) into[at] = with(into[at], from[at]);
                             }
                         }
                     });
        return results;
    });
}

}  // namespace

Grouping by_windows(const Shape& shape, const std::vector<Window>& windows) {
    Grouping grouping{.shape = shape};
    Shape taps;
    for (const Window& window : windows) {
        grouping.shape[window.axis] = window.count;
        taps.push_back(std::min(window.taps, window.size));
    }
    grouping.terms = element_count(taps);
    grouping.flops = static_cast<double>(element_count(grouping.shape)) * static_cast<double>(grouping.terms);
    grouping.fold = [shape, windows](Numbers values, Combine combine) {
        if (windows.empty()) return Array(values.begin(), values.end());
        Shape partly = shape;
        Array results;
        for (const Window& window : windows) {
            results = fold_axis(values, partly, window, combine);
            values = results;
            partly[window.axis] = window.count;
        }
        return results;
    };
    return grouping;
}

Grouping by_prefixes(const Shape& shape, Index axis, bool is_exclusive, bool is_reversed) {
    const auto scan = [=, rows = Rows(shape, {axis})](Numbers values, Combine combine) {
        return with_combination(combine, [&](double identity, const auto& with) {
            Array results(values.size());
            rows.for_each([&](Index /*row*/, std::span<const Index> positions) {
                double before = identity;
                for (std::size_t i = 0; i < positions.size(); ++i) {
                    const Index at = positions[is_reversed ? positions.size() - 1 - i : i];
                    const double after = with(before, values[at]);
                    results[at] = is_exclusive ? before : after;
                    before = after;
                }
            });
            return results;
        });
    };
    return {scan, shape, shape[axis], static_cast<double>(element_count(shape))};
}

}  // namespace nnbench::graph
