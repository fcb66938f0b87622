#include "harness/suites/edge/shape_search.hpp"

#include <algorithm>
#include <cmath>

namespace nnbench {
namespace {

/// The penalty of a point that misses the goal, of which the kernel is not asked.
constexpr int misses_goal = 1000;

double up_to_multiple(double value, double factor) {
    return std::ceil(value / factor) * factor;
}

/// By ratio, but smooth through zero.
double distance(double value, double target) {
    return std::abs(std::asinh(value) - std::asinh(target));
}

template <typename Values>
const auto& any_of(const Values& values, Random& random) {
    return values[random.integer(0, std::ssize(values) - 1)];
}

double power_of_two(Random& random, Index highest_exponent) {
    return static_cast<double>(Index{1} << random.integer(0, highest_exponent));
}

}  // namespace

ShapeSearch::ShapeSearch(const ShapeSpace& space, CountBroken count_broken, std::vector<double> numbers,
                         Noise noise)
    : space_(space),
      count_broken_(std::move(count_broken)),
      numbers_(std::move(numbers)),
      random_(noise),
      needed_ties_(space.ties) {
    std::erase_if(numbers_, [](double number) { return number <= 0 || number > 0x1p26; });
}

int ShapeSearch::broken(const Point& point) {
    const auto [place, is_new] = known_.try_emplace(point);
    if (!is_new) return place->second;
    place->second = count_broken_(point);
    if (place->second == 0)
        std::erase_if(needed_ties_, [&](const Tie& tie) { return !space_.holds(tie, point); });
    return place->second;
}

int ShapeSearch::penalty(const Point& point, const Goal& goal) {
    const double cost = space_.cost(point);
    const auto misses =
        std::ranges::count_if(goal.conditions,
                              [&](const Condition& each) { return !space_.holds(each, point); }) +
        (cost > goal.max_cost || std::isinf(cost) ? 1 : 0);
    return misses > 0 ? misses_goal * static_cast<int>(misses) : broken(point);
}

Point ShapeSearch::with_value(const Point& from, std::size_t quantity, double value, const Goal& goal,
                              std::span<const Tie> ties) const {
    Point point = from;
    const auto get = [&](std::size_t which, const Point& in) { return space_.quantities[which].get(in); };
    const auto set = [&](std::size_t which, double to) {
        if (space_.quantities[which].set) space_.quantities[which].set(point, to);
        if (space_.mend) space_.mend(point);
    };
    set(quantity, value);
    // One tie may disturb another, or a condition on a derived quantity.
    for (int round = 0; round < 3; ++round) {
        const Point before = point;
        for (const Tie& tie : ties) {
            if (space_.holds(tie, point) || !space_.holds(tie, from)) continue;
            const bool left_leads = tie.left == quantity || get(tie.right, point) == get(tie.right, from);
            set(left_leads ? tie.right : tie.left, get(left_leads ? tie.left : tie.right, point));
        }
        for (const Condition& kept : goal.conditions) {
            if (kept.quantity == quantity || space_.holds(kept, point) || !space_.holds(kept, from)) continue;
            set(kept.quantity, space_.value(kept, from) + (kept.minus ? get(*kept.minus, point) : 0));
        }
        if (point == before) break;
    }
    return point;
}

std::optional<Point> ShapeSearch::move(const Point& from, std::size_t quantity, double value,
                                       const Goal& goal) {
    const auto excludes = [&](const Condition& each) {
        return each.quantity == quantity && each.range.contains(value);
    };
    if (std::ranges::any_of(ruled_out_, excludes)) return std::nullopt;
    const Point alone = with_value(from, quantity, value, goal, {});
    if (penalty(alone, goal) == 0) return alone;
    const Point tied = with_value(from, quantity, value, goal, needed_ties_);
    if (tied != alone && penalty(tied, goal) == 0) return tied;
    return std::nullopt;
}

std::vector<double> ShapeSearch::values_near(std::size_t quantity, double centre) const {
    const Quantity& described = space_.quantities[quantity];
    std::vector<double> values = numbers_;
    values.push_back(centre);
    if (described.kind == Quantity::Kind::real) {
        for (const Range& range : described.classes.fine) values.push_back(range.low);
    } else {
        std::erase_if(values, [](double value) { return value != std::floor(value); });
        std::vector<double> factors = values;
        const Index highest = described.kind == Quantity::Kind::size ? 17 : 3;
        for (Index exponent = 0; exponent <= highest; ++exponent)
            factors.push_back(static_cast<double>(Index{1} << exponent));
        for (const double factor : factors) {
            if (factor < 1) continue;
            const double above = up_to_multiple(centre, factor);
            values.insert(values.end(), {above - factor, above, above + factor});
        }
        if (described.kind == Quantity::Kind::size)
            std::erase_if(values, [](double value) { return value < 1; });
    }
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
    // The two sides of the centre are each in order of distance already.
    const auto above = std::ranges::lower_bound(values, centre);
    std::reverse(values.begin(), above);
    std::ranges::inplace_merge(values, above, {}, [&](double value) { return distance(value, centre); });
    return values;
}

/// A value of the condition's own quantity. Most draws are at an end of the range, or aligned.
double ShapeSearch::draw(const Condition& condition, const Point& point) {
    const Range& range = condition.range;
    const double offset = condition.minus ? space_.quantities[*condition.minus].get(point) : 0;
    if (range.low == range.high || std::isinf(range.high - range.low))
        return offset + std::clamp(space_.value(condition, point), range.low, range.high);

    // A kernel's own limits are where its buffers end.
    if (!numbers_.empty() && random_.chance(0.5)) {
        if (const double limit = any_of(numbers_, random_); range.contains(limit)) return offset + limit;
    }
    // The far end of a long range costs more and shows nothing new.
    const double high = std::min(range.high, range.low + 300);
    const double inside = std::round(random_.uniform(range.low, high));
    const double value =
        random_.pick({range.low, high, inside, up_to_multiple(inside, 4 * power_of_two(random_, 7))});
    return offset + (value <= range.high ? value : inside);
}

std::optional<Point> ShapeSearch::enter(const Point& from, const Condition& wanted, const Goal& goal) {
    if (space_.holds(wanted, from)) return from;
    Goal both = goal;
    both.conditions.push_back(wanted);
    const double offset = wanted.minus ? space_.quantities[*wanted.minus].get(from) : 0;
    const double drawn = draw(wanted, from);
    if (auto point = move(from, wanted.quantity, drawn, both); point || wanted.range.low == wanted.range.high)
        return point;
    for (const double value : values_near(wanted.quantity, drawn)) {
        if (value == drawn || !wanted.range.contains(value - offset)) continue;
        if (auto point = move(from, wanted.quantity, value, both)) return point;
    }
    return std::nullopt;
}

std::vector<Tie> ShapeSearch::some_ties(const Point& point) {
    const double share = random_.pick({0.0, 0.5, 0.5, 1.0});
    std::vector<Tie> ties;
    for (const Tie& tie : random_.chance(0.5) ? needed_ties_ : space_.ties) {
        if (space_.holds(tie, point) && random_.chance(share)) ties.push_back(tie);
    }
    return ties;
}

Point ShapeSearch::mutate(const Point& point, const Point& origin, const Goal& goal) {
    const auto& quantities = space_.quantities;
    if (random_.chance(0.08)) {
        Point aligned = point;
        const double factor = 4 * power_of_two(random_, 6);
        for (std::size_t each = 0; each < quantities.size(); ++each) {
            const Quantity& size = quantities[each];
            if (size.kind == Quantity::Kind::size && !size.classes.fine.empty() && random_.chance(0.7))
                aligned = with_value(aligned, each, up_to_multiple(size.get(aligned), factor), goal, {});
        }
        return aligned;
    }
    if (!space_.ties.empty() && random_.chance(0.1)) {
        const Tie& tie = any_of(space_.ties, random_);
        return with_value(point, tie.left, quantities[tie.right].get(point), goal, some_ties(point));
    }

    const auto quantity = static_cast<std::size_t>(random_.integer(0, std::ssize(quantities) - 1));
    const Quantity& changed = quantities[quantity];
    const double now = changed.get(point);
    const double power = power_of_two(random_, changed.kind == Quantity::Kind::size ? 11 : 2);
    const double number = numbers_.empty() ? power : any_of(numbers_, random_);
    const double usual = changed.classes.fine.empty() ? now + 1 : any_of(changed.classes.fine, random_).low;
    const double other = any_of(quantities, random_).get(point);
    const double value = changed.kind == Quantity::Kind::real
                             ? random_.pick({usual, number})
                             : random_.pick({usual, power, number, number, up_to_multiple(now, power),
                                             up_to_multiple(now, number), other, other * number,
                                             changed.get(origin), changed.get(space_.smallest)});
    return with_value(point, quantity, std::min(value, 0x1p26), goal, some_ties(point));
}

/// A random walk that never breaks more rules than before.
std::optional<Point> ShapeSearch::repair(Point point, const Point& origin, const Goal& goal, int steps) {
    int current = penalty(point, goal);
    for (int left = steps; left > 0 && current > 0; --left) {
        const Point next = mutate(point, origin, goal);
        const int proposed = penalty(next, goal);
        if (proposed < current) left = steps;
        if (proposed < current || (proposed == current && random_.chance(0.1))) {
            point = next;
            current = proposed;
        }
    }
    return current == 0 ? std::optional(point) : std::nullopt;
}

/// Tries each of the kernel's numbers on each quantity, and keeps what mends a rule.
Point ShapeSearch::try_numbers(Point point) {
    for (std::size_t quantity = 0; quantity < space_.quantities.size(); ++quantity) {
        for (const double number : numbers_) {
            const Point next = with_value(point, quantity, number, {}, {});
            if (penalty(next, {}) < penalty(point, {})) point = next;
        }
    }
    return point;
}

std::optional<Point> ShapeSearch::find_any(std::span<const Point> examples) {
    std::vector<Point> nearest(examples.begin(), examples.end());
    std::ranges::stable_sort(nearest, {},
                             [&](const Point& each) { return std::pair(broken(each), space_.cost(each)); });
    // Long walks follow a count of broken rules down. Short ones, from many places, need no such help.
    for (std::size_t start = 0; start < std::min<std::size_t>(nearest.size(), 6); ++start) {
        const Point& example = start % 3 == 1 ? space_.smallest : nearest[start];
        if (auto found = repair(try_numbers(try_numbers(example)), space_.smallest, {}, 1000)) return found;
    }
    for (int start = 0; start < 300; ++start) {
        if (auto found = repair(any_of(nearest, random_), space_.smallest, {}, 20)) return found;
    }
    return std::nullopt;
}

std::optional<Point> ShapeSearch::reach(const Point& from, const Goal& goal, int tries) {
    Goal reached{.max_cost = goal.max_cost};
    std::optional<Point> point = from;
    for (const Condition& condition : goal.conditions) {
        if (point) point = enter(*point, condition, reached);
        reached.conditions.push_back(condition);
    }
    if (point && penalty(*point, goal) == 0) return point;

    constexpr int longest_walk = 40;
    for (int left = tries; left > 0; left -= longest_walk) {
        Point start = from;
        for (const Condition& condition : goal.conditions) {
            if (!space_.holds(condition, start))
                start = with_value(start, condition.quantity, draw(condition, start), goal, some_ties(start));
        }
        if (const auto found = repair(start, from, goal, std::min(left, longest_walk)))
            return shrink(*found, goal);
    }
    return std::nullopt;
}

Point ShapeSearch::approach(Point from, const Point& target, const Goal& goal) {
    // One key may hold another back until it has moved itself.
    for (int round = 0; round < 3; ++round) {
        const Point before = from;
        for (std::size_t quantity = 0; quantity < space_.quantities.size(); ++quantity) {
            const Quantity& key = space_.quantities[quantity];
            const double wanted = key.get(target);
            if (key.get(from) == wanted || (!key.is_coordinate && key.classes.fine.empty())) continue;
            for (const double value : values_near(quantity, wanted)) {
                if (distance(value, wanted) >= distance(key.get(from), wanted)) break;
                const auto moved = move(from, quantity, value, goal);
                if (!moved || distance(key.get(*moved), wanted) >= distance(key.get(from), wanted)) continue;
                from = *moved;
                break;
            }
        }
        if (from == before) break;
    }
    return from;
}

Point ShapeSearch::raise(Point from, std::size_t quantity, const Goal& goal) {
    const auto& get = space_.quantities[quantity].get;
    // From the highest bit down, so that every try is as aligned as it can be.
    for (Index bit = Index{1} << 20; bit >= 1; bit /= 2) {
        const auto higher =
            move(from, quantity, up_to_multiple(get(from) + 1, static_cast<double>(bit)), goal);
        if (higher && get(*higher) > get(from)) from = *higher;
    }
    return from;
}

Point ShapeSearch::shrink(const Point& from, Goal goal) {
    Point smallest = space_.smallest;
    smallest.dtype = from.dtype;
    smallest.layout = from.layout;
    // Dropping a stride or a pad may cost a little more at first.
    goal.max_cost = std::min(goal.max_cost, 2 * space_.cost(from));
    Point point = approach(from, smallest, goal);

    // Two sizes in a fixed ratio can only fall together.
    const Point before = point;
    const auto halved = [&](const Point& whole, std::size_t quantity) {
        const Quantity& size = space_.quantities[quantity];
        const bool can_halve =
            size.kind == Quantity::Kind::size && size.is_coordinate && size.get(whole) >= 2;
        return can_halve ? std::optional(with_value(whole, quantity, size.get(whole) / 2, goal, {}))
                         : std::nullopt;
    };
    for (std::size_t first = 0; first < space_.quantities.size(); ++first) {
        for (std::size_t second = 0; second < first; ++second) {
            while (const auto next = halved(point, first).and_then([&](const Point& half) {
                return halved(half, second);
            })) {
                if (space_.cost(*next) >= space_.cost(point) || penalty(*next, goal) != 0) break;
                point = *next;
            }
        }
    }
    return point == before ? point : approach(point, smallest, goal);
}

}  // namespace nnbench
