#pragma once

#include <map>
#include <optional>
#include <span>

#include "harness/core/random.hpp"
#include "harness/suites/edge/hazard.hpp"

namespace nnbench {

/// What a point must keep to, beside the kernel's own rules.
struct Goal {
    Conditions conditions;
    double max_cost = unbounded;
};

/// Moves among the points that one kernel takes. The kernel is only asked, so any rule will do. The same
/// calls with the same noise give the same points.
class ShapeSearch {
public:
    /// How many of the kernel's rules a point breaks. A kernel that only says yes or no gives 0 or 1.
    using CountBroken = std::function<int(const Point&)>;

    /// `numbers` are sizes that the kernel's rules name.
    ShapeSearch(const ShapeSpace& space, CountBroken count_broken, std::vector<double> numbers, Noise noise);

    [[nodiscard]] const ShapeSpace& space() const { return space_; }
    bool takes(const Point& point) { return broken(point) == 0; }

    /// Some point that the kernel takes, found by changing the examples.
    std::optional<Point> find_any(std::span<const Point> examples);

    /// A point that also meets `wanted`, by changing only that quantity and those that are tied to it.
    /// `from` meets the goal.
    std::optional<Point> enter(const Point& from, const Condition& wanted, const Goal& goal);

    /// A cheap point that meets the goal. If entering each condition fails, up to `tries` random changes of
    /// other quantities follow.
    std::optional<Point> reach(const Point& from, const Goal& goal, int tries);

    /// Brings each key as near to the target's as the kernel and the goal allow. `from` meets both.
    Point approach(Point from, const Point& target, const Goal& goal);
    Point shrink(const Point& from, Goal goal);

    /// Raises one whole quantity for as long as the kernel and the goal allow.
    Point raise(Point from, std::size_t quantity, const Goal& goal);

    /// The point with that value, if the kernel and the goal allow it.
    std::optional<Point> move(const Point& from, std::size_t quantity, double value, const Goal& goal);

    /// Saves the time of trying these values again.
    void rule_out(const Condition& condition) { ruled_out_.push_back(condition); }

private:
    int broken(const Point& point);
    int penalty(const Point& point, const Goal& goal);
    [[nodiscard]] Point with_value(const Point& from, std::size_t quantity, double value, const Goal& goal,
                                   std::span<const Tie> ties) const;
    [[nodiscard]] std::vector<double> values_near(std::size_t quantity, double centre) const;
    double draw(const Condition& condition, const Point& point);
    std::vector<Tie> some_ties(const Point& point);
    Point try_numbers(Point point);
    Point mutate(const Point& point, const Point& origin, const Goal& goal);
    std::optional<Point> repair(Point point, const Point& origin, const Goal& goal, int steps);

    const ShapeSpace& space_;
    CountBroken count_broken_;
    std::vector<double> numbers_;
    Random random_;
    std::map<Point, int> known_;
    /// The ties that hold in every point that the kernel has taken so far.
    std::vector<Tie> needed_ties_;
    Conditions ruled_out_;
};

}  // namespace nnbench
