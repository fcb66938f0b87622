#include <algorithm>
#include <cmath>
#include <utility>

#include "references/graph/lowering.hpp"

// ArgMax, ArgMin and TopK. Elements that lie within their errors of each other may come in either order.
namespace nnbench::graph {
namespace {

struct Ranking {
    Shape shape;
    Index axis = 0;
    Index count = 1;  ///< Of the elements that it keeps.
    double sign = 1;  ///< −1 if the least come first.
    bool prefers_last = false;

    [[nodiscard]] Shape result_shape() const {
        Shape kept = shape;
        kept[axis] = count;
        return kept;
    }

    /// Calls `visit(row, first, step)`, where the row's results lie at first + rank·step. Its values have
    /// `sign`.
    template <typename Visit>
    void for_each_row(const Argument& x, const Visit& visit) const {
        const Index inner = element_count(shape, axis + 1, std::ssize(shape));
        Rows(shape, {axis}).for_each([&](Index number, std::span<const Index> positions) {
            std::vector<rules::Bounded<>> row;
            for (const Index at : positions) row.push_back({sign * x[at].value, x[at].error});
            visit(row, number / inner * inner * count + number % inner, inner);
        });
    }

    /// The places of the first `count`, once each value has moved by `shift` times its error. NaN is first.
    [[nodiscard]] Axes leaders(std::span<const rules::Bounded<>> row, double shift = 0) const {
        const auto key = [&](Index place) {
            const double value = row[place].value + (shift == 0 ? 0 : shift * row[place].error);
            return std::pair(std::isnan(value) ? HUGE_VAL : value, prefers_last ? place : -place);
        };
        Axes places = axes_between(0, std::ssize(row));
        std::ranges::partial_sort(places, places.begin() + count, std::greater(), key);
        places.resize(count);
        return places;
    }

    /// The range in which a kernel may find the value of each rank.
    [[nodiscard]] std::vector<std::pair<double, double>> ranges(std::span<const rules::Bounded<>> row) const {
        const Axes low = leaders(row, -1);
        const Axes high = leaders(row, 1);
        std::vector<std::pair<double, double>> found;
        found.reserve(count);
        for (Index rank = 0; rank < count; ++rank) {
            found.emplace_back(row[low[rank]].value - row[low[rank]].error,
                               row[high[rank]].value + row[high[rank]].error);
        }
        return found;
    }
};

class RankedValues : public Operator {
public:
    explicit RankedValues(Ranking ranking)
        : Operator({.kind = Traits::Kind::selects, .keeps_integers = true, .keeps_positive = true}),
          ranking_(std::move(ranking)) {}

    [[nodiscard]] Array values(Arguments arguments) const override {
        Array found(element_count(ranking_.result_shape()));
        ranking_.for_each_row(arguments[0], [&](const auto& row, Index at, Index step) {
            for (const Index place : ranking_.leaders(row))
                found[std::exchange(at, at + step)] = ranking_.sign * row[place].value;
        });
        return found;
    }

    [[nodiscard]] Array errors(Arguments arguments, Numbers values, const Arithmetic&) const override {
        Array found(values.size());
        ranking_.for_each_row(arguments[0], [&](const auto& row, Index at, Index step) {
            for (const auto& [low, high] : ranking_.ranges(row)) {
                found[at] = std::max(high - ranking_.sign * values[at], ranking_.sign * values[at] - low);
                at += step;
            }
        });
        return found;
    }

private:
    Ranking ranking_;
};

class RankedPlaces : public Operator {
public:
    RankedPlaces(Ranking ranking, bool allows_any_tie)
        : Operator({.kind = Traits::Kind::selects,
                    .keeps_integers = !allows_any_tie,
                    .has_kinks = true,
                    .breaks_ties_freely = allows_any_tie}),
          ranking_(std::move(ranking)) {}

    [[nodiscard]] Array values(Arguments arguments) const override {
        Array found(element_count(ranking_.result_shape()));
        ranking_.for_each_row(arguments[0], [&](const auto& row, Index at, Index step) {
            for (const Index place : ranking_.leaders(row))
                found[std::exchange(at, at + step)] = static_cast<double>(place);
        });
        return found;
    }

    [[nodiscard]] Array errors(Arguments arguments, Numbers values, const Arithmetic&) const override {
        Array distances(values.size(), 0.0);
        for (const auto& [at, place] : kinks(arguments).alternatives)
            distances[at] = std::max(distances[at], std::abs(place - values[at]));
        return distances;
    }

    [[nodiscard]] Kinks kinks(Arguments arguments) const override {
        std::vector<std::vector<Alternative>> rivals(element_count(ranking_.result_shape()));
        ranking_.for_each_row(arguments[0], [&](const auto& row, Index at, Index step) {
            const Axes leaders = ranking_.leaders(row);
            const auto ranges = ranking_.ranges(row);
            for (Index rank = 0; rank < ranking_.count; ++rank, at += step) {
                const auto [low, high] = ranges[rank];
                for (Index place = 0; place < std::ssize(row); ++place) {
                    const auto [value, error] = row[place];
                    const bool is_open = traits().breaks_ties_freely || error > 0 || low < high;
                    if (place != leaders[rank] && is_open && value + error >= low && value - error <= high)
                        rivals[at].push_back({at, static_cast<double>(place)});
                }
            }
        });
        Kinks found;
        for (const auto& each : rivals)
            found.alternatives.insert(found.alternatives.end(), each.begin(), each.end());
        return found;
    }

private:
    Ranking ranking_;
};

Ranking ranking_of(const Lowering& lowering, Index count, bool is_descending) {
    const Operand& x = lowering.input(0);
    const Index axis = axis_within(lowering.integer("axis"), x.rank());
    require(count >= 0 && count <= x.shape[axis], "it keeps more elements than its axis has");
    return {x.shape, axis, count, is_descending ? 1.0 : -1.0, lowering.integer("select_last_index") != 0};
}

Operands lower_extreme_place(Lowering& lowering) {
    const Ranking ranking = ranking_of(lowering, 1, lowering.node().type == "ArgMax");
    return {lowering.emit(std::make_shared<RankedPlaces>(ranking, false), lowering.inputs(),
                          lowering.output().shape, Element::i64)};
}

/// PyTorch gives equal values in any order.
Operands lower_top(Lowering& lowering) {
    const Operand& x = lowering.input(0);
    const auto count = lowering.known_integers(1);
    require(count.size() == 1, "it needs one count");
    require(lowering.integer("sorted") != 0, "unsorted, it has no one right answer");
    const Ranking ranking = ranking_of(lowering, count[0], lowering.integer("largest") != 0);
    return {lowering.emit(std::make_shared<RankedValues>(ranking), {x}, ranking.result_shape(), x.element),
            lowering.emit(std::make_shared<RankedPlaces>(ranking, true), {x}, ranking.result_shape(),
                          Element::i64)};
}

}  // namespace

void add_ranking(LoweringTable& table) {
    table["ArgMax"] = lower_extreme_place;
    table["ArgMin"] = lower_extreme_place;
    table["TopK"] = lower_top;
}

}  // namespace nnbench::graph
