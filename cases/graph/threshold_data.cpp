#include "cases/graph/threshold_data.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/core/error.hpp"
#include "references/graph/reference.hpp"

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

/// One choice of the inputs' scales, and how it does.
struct Scaling {
    std::vector<double> scales;
    /// The peaks as a share of what the kernel's formats hold.
    double excess = 0;
    /// For each threshold, the value that went farthest towards the wanted side, in units of the limit and
    /// signed so that more is better.
    std::vector<double> advances;
};

class ScaleSearch {
public:
    ScaleSearch(const Signature& signature, const Instance& instance, const Case& problem,
                const Capacity& capacity, DataPattern pattern, Noise noise)
        : signature_(signature),
          instance_(instance),
          problem_(problem),
          capacity_(capacity),
          pattern_(pattern),
          noise_(noise) {}

    std::optional<Tensors> run() {
        best_ = measure(std::vector<double>(instance_.uses.size(), 1));
        if (!std::isfinite(best_.excess)) return std::nullopt;
        // A constant of the graph may be the peak at every scale.
        most_excess_ = std::max(best_.excess, 1.0);
        for (const std::vector<std::size_t>& group : groups()) {
            if (is_done()) break;
            const Scaling start = best_;
            walk_both_ways(start, group);
            if (is_done()) break;
            const Scaling negated = measure(scaled(start, group, -1));
            if (negated.excess <= most_excess_ && trend(start, negated) > 0) walk_both_ways(negated, group);
        }
        return draw_scaled(signature_, instance_, problem_, best_.scales, noise_);
    }

private:
    /// The inputs that are scaled together: the data, then the weights too, then each alone.
    [[nodiscard]] std::vector<std::vector<std::size_t>> groups() const {
        constexpr std::size_t most_alone = 8;
        std::vector<std::size_t> data;
        std::vector<std::size_t> others;
        for (std::size_t input = 0; input < instance_.uses.size(); ++input) {
            if (is_integer(problem_.tensors[input].dtype)) continue;
            (instance_.uses[input].role == InputUse::Role::data ? data : others).push_back(input);
        }
        std::vector<std::size_t> all = data;
        all.insert(all.end(), others.begin(), others.end());
        std::vector<std::vector<std::size_t>> found{data};
        const auto add = [&](const std::vector<std::size_t>& group) {
            if (!std::ranges::contains(found, group)) found.push_back(group);
        };
        add(all);
        for (const std::size_t input : all | std::views::take(most_alone)) add({input});
        return found;
    }

    static std::vector<double> scaled(const Scaling& from, std::span<const std::size_t> group,
                                      double factor) {
        std::vector<double> scales = from.scales;
        for (const std::size_t input : group) scales[input] *= factor;
        return scales;
    }

    [[nodiscard]] Scaling measure(std::vector<double> scales) const {
        Peaks reached;
        try {
            reached =
                peaks(instance_, problem_, draw_scaled(signature_, instance_, problem_, scales, noise_));
        } catch (const RequestError&) {
            return {std::move(scales), HUGE_VAL};  // An index that is computed from them is out of range.
        }
        // A norm squares its values.
        const double in_sums = instance_.longest_sum > 1 ? 0x1p50 : HUGE_VAL;
        const double room = std::min(capacity_.throughout().largest, in_sums);
        Scaling scaling{std::move(scales),
                        std::max({reached.unclamped_result / room, reached.result / in_sums,
                                  reached.result / format_of(DType::f32).largest,
                                  reached.partial_sum / (capacity_.sums.largest / 4)})};
        if (std::isinf(reached.result)) scaling.excess = HUGE_VAL;
        for (const auto& [limit, values] : reached.thresholds) {
            const bool is_sought = pattern_ == DataPattern::within_thresholds ||
                                   (limit > 0) == (pattern_ == DataPattern::above_thresholds);
            const auto [least, most] = std::minmax({values.low / limit, values.high / limit});
            if (limit == 0 || !is_sought || values.low > values.high) {
                scaling.advances.push_back(HUGE_VAL);
            } else {
                scaling.advances.push_back(pattern_ == DataPattern::within_thresholds ? -least : most);
            }
        }
        return scaling;
    }

    /// 1 if it is past its threshold, and 2 if clearly so.
    [[nodiscard]] int score_of(double advance) const {
        const double past = advance + (pattern_ == DataPattern::within_thresholds ? 1 : -1);
        return int{past > 0} + int{past >= clear_margin};
    }

    [[nodiscard]] int score_of(const Scaling& scaling) const {
        int score = 0;
        for (const double advance : scaling.advances) score += score_of(advance);
        return score;
    }

    [[nodiscard]] bool is_done() const { return score_of(best_) == 2 * std::ssize(best_.advances); }

    /// Among the thresholds that are still sought: 1 if any came nearer, else −1 if any is farther, else 0.
    [[nodiscard]] int trend(const Scaling& from, const Scaling& to) const {
        int found = 0;
        for (const auto [before, after, best] : std::views::zip(from.advances, to.advances, best_.advances)) {
            if (score_of(best) == 2 || !(std::abs(after - before) > 0.01 * std::abs(before))) continue;
            if (after > before) return 1;
            found = -1;
        }
        return found;
    }

    void offer(const Scaling& scaling) {
        if (score_of(scaling) > score_of(best_)) best_ = scaling;
    }

    void walk_both_ways(const Scaling& start, std::span<const std::size_t> group) {
        offer(start);
        for (const int direction : {1, -1}) walk(start, group, direction);
    }

    /// Strides grow until something overflows, and then close in on that scale.
    void walk(Scaling at, std::span<const std::size_t> group, int direction) {
        double stride = first_stride;
        double growth = 1.5;
        int idle_steps = 0;
        for (double walked = 0; stride >= shortest_stride && walked < farthest_walk && !is_done();) {
            Scaling next = measure(scaled(at, group, std::exp2(direction * stride)));
            if (!(next.excess <= most_excess_)) {
                stride *= growth = 0.5;
                continue;
            }
            const int change = trend(at, next);
            offer(next);
            if (change < 0 || (change == 0 && ++idle_steps == most_idle_steps)) return;
            at = std::move(next);
            walked += stride;
            stride *= growth;
        }
    }

    const Signature& signature_;
    const Instance& instance_;
    const Case& problem_;
    Capacity capacity_;
    DataPattern pattern_;
    Noise noise_;
    Scaling best_;
    double most_excess_ = 1;
};

}  // namespace

std::optional<Tensors> draw_past_thresholds(const Signature& signature, const Instance& instance,
                                            const Case& problem, const Capacity& capacity,
                                            DataPattern pattern, Noise noise) {
    return ScaleSearch(signature, instance, problem, capacity, pattern, noise).run();
}

}  // namespace nnbench::graph
