#include "cases/graph/threshold_data.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/core/error.hpp"
#include "references/graph/thresholds.hpp"

namespace nnbench::graph {
namespace {

/// A value that is only just past a threshold is within its bound of the other side.
constexpr double clear_margin = 0.25;
/// In octaves of a scale.
constexpr double first_stride = 3;
constexpr double shortest_stride = 0.125;
constexpr double farthest_walk = 128;
/// A rectifier may hide the first steps, and what has saturated never moves again.
constexpr int most_idle_steps = 3;
/// What a search may evaluate, in elements of the largest tensor. It matters where a limit is out of reach.
constexpr Index work_budget = Index{1} << 23;
constexpr Index fewest_probes = 32;
constexpr Index most_probes = 256;

/// Inputs that are scaled together.
using Group = std::vector<std::size_t>;

/// One choice of the inputs' scales, and how it does.
struct Scaling {
    std::vector<InputScale> scales;
    Index spoiled = max_index;
    /// For each threshold, how near the goal is. It is past from 1 on, or within a limit from −1 on.
    std::vector<double> advances;
};

bool is_sought(const Threshold& threshold, ThresholdSide side) {
    if (side == ThresholdSide::within) return std::abs(threshold.limit) > 0;
    return side == ThresholdSide::above ? threshold.limit >= 0 : threshold.limit <= 0;
}

/// In units of the limit. Where that is 0, the values' own size is the unit.
double advance_of(const Threshold& threshold, ThresholdGoal goal) {
    const auto [low, high] = threshold.values;
    const auto of = [&](double value) {
        if (threshold.limit != 0)
            return (goal.side == ThresholdSide::within ? -value : value) / threshold.limit;
        return 1 + (goal.side == ThresholdSide::above ? value : -value) / std::max(-low, high);
    };
    const double advance = goal.is_for_all ? std::min(of(low), of(high)) : std::max(of(low), of(high));
    return is_sought(threshold, goal.side) && !std::isnan(advance) ? advance : -HUGE_VAL;
}

/// The data, then the weights too, then each input alone.
std::vector<Group> groups_of(const Instance& instance, const Case& problem) {
    Group data;
    Group weights;
    Group masks;
    for (std::size_t input = 0; input < instance.uses.size(); ++input) {
        const DType dtype = problem.tensors[input].dtype;
        if (dtype == DType::boolean) masks.push_back(input);
        if (is_integer(dtype)) continue;
        (instance.uses[input].role == InputUse::Role::data ? data : weights).push_back(input);
    }
    Group all = data;
    all.insert(all.end(), weights.begin(), weights.end());
    std::vector<Group> groups;
    const auto add = [&](const Group& group) {
        if (!group.empty() && !std::ranges::contains(groups, group)) groups.push_back(group);
    };
    for (const Group& group : {data, masks, all}) add(group);
    for (const std::size_t input : all) add({input});
    return groups;
}

class ScaleSearch {
public:
    ScaleSearch(const Signature& signature, const Instance& instance, const Case& problem,
                const Capacity& capacity, ThresholdGoal goal, Noise noise)
        : signature_(signature),
          instance_(instance),
          problem_(problem),
          capacity_(capacity),
          goal_(goal),
          noise_(noise),
          probes_left_(std::clamp(work_budget / std::max<Index>(instance.largest_tensor, 1), fewest_probes,
                                  most_probes)) {}

    std::optional<Tensors> run() {
        best_ = measure(std::vector<InputScale>(instance_.uses.size()));
        if (best_.spoiled == max_index) return std::nullopt;
        // A constant may spoil some at every scale, as −10⁹ does in f16.
        most_spoiled_ = best_.spoiled;
        const std::vector<Group> groups = groups_of(instance_, problem_);
        std::vector<Scaling> dead_ends;
        for (const Group& group : groups) {
            dead_ends.push_back(walk_both_ways(best_, group));
            try_signs(group);
        }
        // One input may have to go on from where another would overflow.
        for (const Scaling& start : dead_ends | std::views::take(2)) {
            for (const Group& group : groups) {
                if (group.size() == 1) walk_both_ways(start, group);
            }
        }
        if (goal_.side == ThresholdSide::within && goal_.is_for_all && !groups.empty())
            fill_limits(groups.front());
        return draw_scaled(signature_, instance_, problem_, best_.scales, noise_);
    }

private:
    [[nodiscard]] Scaling measure(std::vector<InputScale> scales) {
        --probes_left_;
        Scaling scaling{std::move(scales)};
        try {
            const ThresholdReach reach = reach_thresholds(
                instance_, problem_, draw_scaled(signature_, instance_, problem_, scaling.scales, noise_),
                capacity_.throughout(), capacity_.sums);
            scaling.spoiled = reach.spoiled;
            for (const Threshold& threshold : reach.thresholds) {
                if (is_sought_.size() < reach.thresholds.size())
                    is_sought_.push_back(is_sought(threshold, goal_.side));
                const bool counts = is_sought_[scaling.advances.size()];
                scaling.advances.push_back(counts ? advance_of(threshold, goal_) : HUGE_VAL);
            }
        } catch (const RequestError&) {
            scaling.spoiled = max_index;  // An index that is computed from them is out of range.
        }
        return scaling;
    }

    [[nodiscard]] Scaling scaled(const Scaling& from, const Group& group, double octaves) {
        std::vector<InputScale> scales = from.scales;
        for (const std::size_t input : group) scales[input].factor *= std::exp2(octaves);
        return measure(std::move(scales));
    }

    /// 1 if it is past its threshold, and 2 if clearly so.
    [[nodiscard]] int score_of(double advance) const {
        const double past = advance + (goal_.side == ThresholdSide::within ? 1 : -1);
        return int{past > 0} + int{past >= clear_margin};
    }

    [[nodiscard]] bool fits(const Scaling& scaling) const { return scaling.spoiled <= most_spoiled_; }

    [[nodiscard]] int score_of(const Scaling& scaling) const {
        int score = 0;
        for (const double advance : scaling.advances) score += score_of(advance);
        return fits(scaling) ? score : -1;
    }

    [[nodiscard]] bool is_done() const {
        return probes_left_ <= 0 || score_of(best_) == 2 * std::ssize(best_.advances);
    }

    /// Among the thresholds that are still sought: 1 if any came nearer, else −1 if any is farther, else 0.
    [[nodiscard]] int trend(const Scaling& from, const Scaling& to) const {
        int found = 0;
        for (const auto [before, after, best] : std::views::zip(from.advances, to.advances, best_.advances)) {
            if (score_of(best) == 2 ||
                !(std::abs(after - before) > 0.01 * std::min(std::abs(before), std::abs(after))))
                continue;
            if (after > before) return 1;
            found = -1;
        }
        return found;
    }

    /// With one sign, a sum is as far from 0 as its terms, and nothing overflows on the other side.
    void try_signs(const Group& group) {
        for (const auto& [first, rest] : {std::pair(1, 1), std::pair(-1, -1), std::pair(-1, 1)}) {
            if (is_done() || (first != rest && group.size() == 1)) return;
            std::vector<InputScale> scales = best_.scales;
            for (const std::size_t input : group) scales[input].sign = input == group.front() ? first : rest;
            const Scaling start = measure(std::move(scales));
            if (score_of(start) > score_of(best_)) best_ = start;
            if (fits(start)) walk_both_ways(start, group);
        }
    }

    /// Gives where it came nearest.
    Scaling walk_both_ways(Scaling start, const Group& group) {
        const Scaling up = walk(start, group, first_stride);
        const Scaling down = walk(start, group, -first_stride);
        if (trend(start, up) > 0) start = up;
        return trend(start, down) > 0 ? down : start;
    }

    /// Strides grow until something overflows, and then close in on that scale.
    Scaling walk(Scaling at, const Group& group, double stride) {
        double growth = 1.5;
        int idle_steps = 0;
        for (double walked = 0;
             std::abs(stride) >= shortest_stride && walked < farthest_walk && !is_done();) {
            Scaling next = scaled(at, group, stride);
            if (!fits(next)) {
                growth = 0.5;
                stride *= growth;
                continue;
            }
            const int change = trend(at, next);
            if (score_of(next) > score_of(best_)) best_ = mildest(next, group, stride);
            if (change < 0 || (change == 0 && ++idle_steps == most_idle_steps)) break;
            at = std::move(next);
            walked += std::abs(stride);
            stride *= growth;
        }
        return at;
    }

    /// Takes back as much of the last stride as costs nothing. A value that lands just past a limit also
    /// shows a kernel whose limit is a little too far.
    Scaling mildest(Scaling found, const Group& group, double stride) {
        while (std::abs(stride) >= 2 * shortest_stride && probes_left_ > 0) {
            stride /= 2;
            Scaling milder = scaled(found, group, -stride);
            if (score_of(milder) >= score_of(found)) found = std::move(milder);
        }
        return found;
    }

    /// Values that are all within their limits come near them, which shows a kernel whose limit is too near.
    void fill_limits(const Group& group) {
        for (int strides = 128; strides > 0 && probes_left_ > 0; strides /= 2) {
            Scaling larger = scaled(best_, group, strides * shortest_stride);
            const auto is_nearer = [](auto pair) { return std::get<1>(pair) < std::get<0>(pair) - 0.01; };
            if (score_of(larger) == 2 * std::ssize(larger.advances) &&
                std::ranges::any_of(std::views::zip(best_.advances, larger.advances), is_nearer))
                best_ = std::move(larger);
        }
    }

    const Signature& signature_;
    const Instance& instance_;
    const Case& problem_;
    Capacity capacity_;
    ThresholdGoal goal_;
    Noise noise_;
    Index probes_left_;
    /// For each threshold, as ordinary data has it: a limit that is an input may change its sign.
    std::vector<bool> is_sought_;
    Scaling best_;
    Index most_spoiled_ = 0;
};

}  // namespace

std::optional<Tensors> draw_past_thresholds(const Signature& signature, const Instance& instance,
                                            const Case& problem, const Capacity& capacity, ThresholdGoal goal,
                                            Noise noise) {
    return ScaleSearch(signature, instance, problem, capacity, goal, noise).run();
}

}  // namespace nnbench::graph
