#include "harness/suites/edge/covering_array.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

namespace nnbench {
namespace {

constexpr int tries_for_a_class = 240;
constexpr int tries_for_a_pair = 20;

/// std::shuffle differs between libraries, and ids must not.
template <typename Value>
void shuffle(std::vector<Value>& values, Random& random) {
    for (Index last = std::ssize(values) - 1; last > 0; --last)
        std::swap(values[last], values[random.integer(0, last)]);
}

std::vector<Tie> draw_ties(const ShapeSpace& space, Random& random) {
    const Noise noise(random.integer(0, max_index));
    std::vector<Tie> ties;
    for (const Tie& tie : space.ties) {
        if (noise.stream(tie.group).uniform(0, 0, 1) < tie.share) ties.push_back(tie);
    }
    return ties;
}

}  // namespace

CoveringArray::CoveringArray(ShapeSearch& search, std::span<const Point> examples, PairCoverage coverage,
                             Budget budget, Admit admit, Noise noise)
    : search_(search),
      space_(search.space()),
      examples_(examples),
      coverage_(std::move(coverage)),
      budget_(budget),
      admit_(std::move(admit)),
      random_(noise) {
    budget_.ordinary_case = std::max(budget_.ordinary_case, 8 * space_.cost(examples.front()));
}

Goal CoveringArray::goal_of(Pair pair) const {
    Goal goal{.max_cost = budget_.dearest_case};
    for (const std::size_t key_class : std::set{pair.first, pair.second}) {
        const Condition& condition = coverage_.condition(key_class);
        goal.conditions.push_back(condition);
        if (const auto& needs = space_.quantities[condition.quantity].needs)
            goal.conditions.push_back(*needs);
    }
    return goal;
}

void CoveringArray::find_witnesses() {
    witnesses_.resize(coverage_.class_count());
    // The first round teaches the search which ties the kernel needs.
    for (const int tries : {0, tries_for_a_class}) {
        for (std::size_t key_class = 0; key_class < witnesses_.size(); ++key_class) {
            std::optional<Point>& witness = witnesses_[key_class];
            if (witness) continue;
            const Goal goal = goal_of({key_class, key_class});
            const auto example = std::ranges::find_if(
                examples_, [&](const Point& each) { return has_hazard(each, goal.conditions, space_); });
            witness = tries > 0 && example != examples_.end() ? search_.shrink(*example, {goal.conditions})
                                                              : search_.reach(examples_.front(), goal, tries);
        }
    }
    for (std::size_t key_class = 0; key_class < witnesses_.size(); ++key_class) {
        const Condition& condition = coverage_.condition(key_class);
        if (!witnesses_[key_class] && !space_.quantities[condition.quantity].needs)
            search_.rule_out(condition);
    }
}

std::vector<CoveringArray::Pair> CoveringArray::open_pairs(const PairCoverage* wanted) {
    std::vector<Pair> pairs;
    for (std::size_t first = 0; first < witnesses_.size(); ++first) {
        for (std::size_t second = 0; second < first; ++second) {
            if (witnesses_[first] && witnesses_[second] &&
                (wanted == nullptr || wanted->have_met(first, second)) &&
                coverage_.condition(first).quantity != coverage_.condition(second).quantity)
                pairs.emplace_back(first, second);
        }
    }
    shuffle(pairs, random_);
    // Pairs of keys with many classes set the number of cases, and the others fit in beside them.
    std::vector<std::size_t> siblings(witnesses_.size());
    for (const auto& key : coverage_.keys()) {
        for (const std::size_t key_class : key) siblings[key_class] = key.size();
    }
    std::ranges::stable_sort(pairs, std::greater(),
                             [&](Pair pair) { return siblings[pair.first] * siblings[pair.second]; });
    return pairs;
}

/// Without asking the kernel, which may be slow: each class is taken to multiply the smallest case.
double CoveringArray::estimate_cost(Pair pair) const {
    const std::optional<Point>& first = witnesses_[pair.first];
    const std::optional<Point>& second = witnesses_[pair.second];
    return first && second ? space_.cost(*first) * space_.cost(*second) / space_.cost(examples_.front())
                           : unbounded;
}

std::optional<Point> CoveringArray::smallest_with(Pair pair) {
    const Goal goal = goal_of(pair);
    const auto from = [&](std::size_t key_class, int tries) -> std::optional<Point> {
        const std::optional<Point>& witness = witnesses_[key_class];
        return witness ? search_.reach(*witness, goal, tries) : std::nullopt;
    };
    return from(pair.first, 0).or_else([&] { return from(pair.second, tries_for_a_pair); });
}

/// The classes of one key that the kernel takes: first those that meet the most new partners, then by their
/// distance from a drawn one. The higher `skew` is, the more often that is the key's most usual class.
std::vector<std::size_t> CoveringArray::by_gain(std::span<const std::size_t> key,
                                                std::span<const std::size_t> chosen, double skew) {
    std::vector<std::size_t> classes;
    std::ranges::copy_if(key, std::back_inserter(classes),
                         [&](std::size_t each) { return witnesses_[each].has_value(); });
    if (classes.empty()) return classes;
    const std::size_t drawn = classes[static_cast<std::size_t>(std::pow(random_.uniform(0, 1), skew) *
                                                               static_cast<double>(classes.size()))];
    std::vector<std::tuple<std::ptrdiff_t, std::size_t, std::size_t>> ranked;
    ranked.reserve(classes.size());
    for (const std::size_t each : classes) {
        const auto known =
            std::ranges::count_if(chosen, [&](std::size_t other) { return coverage_.have_met(each, other); });
        ranked.emplace_back(known, std::max(each, drawn) - std::min(each, drawn), each);
    }
    std::ranges::sort(ranked);
    std::ranges::copy(std::views::elements<2>(ranked), classes.begin());
    return classes;
}

Point CoveringArray::fill(Point point, Pair pair, double max_cost) {
    Goal goal{goal_of(pair).conditions, max_cost};
    std::vector<std::size_t> chosen{pair.first, pair.second};
    const auto quantity_of = [&](std::size_t key_class) { return coverage_.condition(key_class).quantity; };
    const auto is_settled = [&](std::size_t quantity) {
        return space_.quantities[quantity].classes.fine.empty() ||
               std::ranges::contains(chosen, quantity, quantity_of);
    };
    const auto is_size = [&](std::size_t quantity) {
        return space_.quantities[quantity].kind == Quantity::Kind::size;
    };

    // Fast paths need many keys to be usual at once, which independent draws would seldom give.
    const std::vector<Tie> ties = draw_ties(space_, random_);
    const bool is_plain = random_.chance(coverage_.resolution() == Resolution::fine ? 0.4 : 0);
    const double plainness = is_plain ? 8 : 3;
    const auto follow_tie = [&](std::size_t quantity) -> std::optional<Point> {
        for (const Tie& tie : ties) {
            const std::size_t partner = tie.left == quantity ? tie.right : tie.left;
            if ((tie.left == quantity || tie.right == quantity) && is_settled(partner))
                return search_.move(point, quantity, space_.quantities[partner].get(point), goal);
        }
        return std::nullopt;
    };

    std::vector<std::vector<std::size_t>> keys(coverage_.keys().begin(), coverage_.keys().end());
    shuffle(keys, random_);
    // Settings come first, then those that follow from them, and sizes take what is left of the budget.
    std::ranges::stable_sort(keys, {}, [&](const auto& key) {
        const std::size_t quantity = quantity_of(key.front());
        const auto follows = [&](const Tie& tie) { return tie.left == quantity && is_settled(tie.right); };
        return std::pair(is_size(quantity), std::ranges::any_of(ties, follows));
    });
    for (const auto& key : keys) {
        const std::size_t quantity = quantity_of(key.front());
        if (is_settled(quantity)) continue;
        // A key that took all that is left would hold the later ones at 1, which hides most faults.
        const double cost = space_.cost(point);
        goal.max_cost = std::max(cost, cost * std::pow(max_cost / cost, &key == &keys.back() ? 1 : 0.7));
        std::optional<Point> next = follow_tie(quantity);
        const bool has_usual = space_.quantities[quantity].classes.has_usual;
        // In a plain case, new partners are no reason for an unusual value.
        const auto partners = std::span(chosen).first(has_usual && is_plain ? 0 : chosen.size());
        for (const std::size_t key_class : by_gain(key, partners, has_usual ? plainness : 1)) {
            if (!next) next = search_.enter(point, coverage_.condition(key_class), goal);
        }
        point = next.value_or(point);
        const auto own = std::ranges::find_if(
            key, [&](std::size_t each) { return space_.holds(coverage_.condition(each), point); });
        if (own == key.end()) continue;
        chosen.push_back(*own);
        goal.conditions.push_back(coverage_.condition(*own));
    }
    return point;
}

bool CoveringArray::add(const Point& point, double& allowance) {
    if (allowance <= 0 || !admit_(point, allowance)) return false;
    coverage_.add(point);
    return true;
}

void CoveringArray::add_offer(const Point& offer, double& allowance) {
    if (coverage_.would_gain(offer) && search_.takes(offer)) add(offer, allowance);
}

void CoveringArray::add_around(const Point& seed, Pair pair, double& allowance) {
    if (allowance <= 0) return;
    const double cost = space_.cost(seed);
    const double roomy =
        std::max({budget_.ordinary_case, std::min(8 * cost, 16 * budget_.ordinary_case), cost});
    if (add(fill(seed, pair, roomy), allowance) || add(seed, allowance)) return;
    // The search does not see every limit. A class that runs into one would be drawn again and again.
    for (const std::size_t key_class : {pair.first, pair.second}) {
        std::optional<Point>& witness = witnesses_[key_class];
        if (witness && !coverage_.have_met(key_class, key_class) && !add(*witness, allowance))
            witness.reset();
    }
}

void CoveringArray::build(std::span<const Point> offers, const PairCoverage* wanted) {
    find_witnesses();
    const auto is_ordinary = [&](const Point& point) { return space_.cost(point) <= budget_.ordinary_case; };

    for (const Point& offer : offers) {
        if (is_ordinary(offer)) add_offer(offer, budget_.ordinary_pairs);
    }
    std::vector<std::pair<double, Pair>> large;
    for (const Pair& pair : open_pairs(wanted)) {
        if (coverage_.have_met(pair.first, pair.second)) continue;
        double cost = estimate_cost(pair);
        if (budget_.ordinary_pairs > 0 && cost <= 4 * budget_.ordinary_case) {
            const auto seed = smallest_with(pair);
            if (!seed) continue;
            if (is_ordinary(*seed)) add_around(*seed, pair, budget_.ordinary_pairs);
            cost = space_.cost(*seed);
        }
        large.emplace_back(cost, pair);
    }

    std::vector<std::pair<Point, std::size_t>> unseen;
    for (std::size_t key_class = 0; key_class < witnesses_.size(); ++key_class) {
        if (const auto& witness = witnesses_[key_class]) unseen.emplace_back(*witness, key_class);
    }
    std::ranges::stable_sort(unseen, {}, [&](const auto& entry) { return space_.cost(entry.first); });
    for (const auto& [witness, key_class] : unseen) {
        for (const Point& offer : offers) {
            if (!coverage_.have_met(key_class, key_class) &&
                space_.holds(coverage_.condition(key_class), offer))
                add_offer(offer, budget_.large_classes);
        }
        if (!coverage_.have_met(key_class, key_class))
            add_around(witness, {key_class, key_class}, budget_.large_classes);
    }

    std::ranges::sort(large);
    const auto add_large = [&](double& allowance, std::optional<std::size_t> with) {
        for (const auto& [cost, pair] : large) {
            if (cost > allowance || coverage_.have_met(pair.first, pair.second)) continue;
            if (with && pair.first != *with && pair.second != *with) continue;
            const auto seed = smallest_with(pair);
            if (seed && space_.cost(*seed) <= allowance) add_around(*seed, pair, allowance);
        }
    };
    // Each class past 16 bits has a share of its own, or the many cheaper pairs would leave it none.
    std::vector<std::size_t> largest;
    for (const auto& [witness, key_class] : unseen) {
        if (coverage_.condition(key_class).range.low > 65'535) largest.push_back(key_class);
    }
    for (const std::size_t key_class : largest) {
        double share = budget_.large_pairs / static_cast<double>(largest.size());
        add_large(share, key_class);
    }
    for (const Point& offer : offers) add_offer(offer, budget_.large_pairs);
    add_large(budget_.large_pairs, std::nullopt);
}

}  // namespace nnbench
