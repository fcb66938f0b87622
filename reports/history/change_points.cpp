// The logarithms of the times are cut into level and sloping segments by optimal partitioning: the cuts that
// minimise the squared error, with a price on each cut and each slope.

#include "reports/history/change_points.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace nnbench {
namespace {

constexpr std::size_t shortest_slope = 6;
constexpr std::size_t fewest_for_own_noise = 12;
constexpr double least_noise = 0.002;

/// From the median distance between neighbours, which neither steps nor a drift inflate.
double scatter_of(std::span<const double> values, double usual_noise) {
    if (values.size() < 4) return usual_noise;
    std::vector<double> distances;
    for (std::size_t at = 1; at < values.size(); ++at)
        distances.push_back(std::abs(values[at] - values[at - 1]));
    const auto middle = distances.begin() + std::ssize(distances) / 2;
    std::ranges::nth_element(distances, middle);
    return std::max(*middle * 1.4826 / std::numbers::sqrt2,
                    values.size() < fewest_for_own_noise ? usual_noise : least_noise);
}

std::vector<double> without_outliers(std::span<const double> values, double noise) {
    std::vector<double> kept(values.begin(), values.end());
    for (std::size_t at = 1; at + 1 < values.size(); ++at) {
        const auto [low, high] = std::minmax(values[at - 1], values[at + 1]);
        if (values[at] > high + 3 * noise || values[at] < low - 3 * noise)
            kept[at] = std::clamp(values[at], low, high);
    }
    return kept;
}

struct FittedSegment {
    std::size_t begin = 0;
    std::size_t end = 0;
    double first_value = 0;
    double last_value = 0;
    double cost = std::numeric_limits<double>::infinity();
};

std::vector<FittedSegment> partition(std::span<const double> values, double price) {
    // best[end] is the last segment of the cheapest partition of the values before `end`, with the cost of it
    // all.
    std::vector<FittedSegment> best(values.size() + 1);
    best.front().cost = 0;
    for (std::size_t end = 1; end <= values.size(); ++end) {
        double sum = 0;
        double squares = 0;
        double moment = 0;  // About the last position, backwards.
        for (std::size_t count = 1; count <= end; ++count) {
            const double value = values[end - count] - values[end - 1];
            const auto size = static_cast<double>(count);
            sum += value;
            squares += value * value;
            moment += value * (size - 1);
            const double covariance = moment - sum * (size - 1) / 2;
            const double spread = size * (size * size - 1) / 12;
            const double gain = count >= shortest_slope ? covariance * covariance / spread - price / 2 : 0;
            const double cost =
                best[end - count].cost + price + squares - sum * sum / size - std::max(gain, 0.0);
            if (cost >= best[end].cost) continue;
            const double mean = values[end - 1] + sum / size;
            const double half_fall = gain > 0 ? covariance / spread * (size - 1) / 2 : 0;
            best[end] = {end - count, end, mean + half_fall, mean - half_fall, cost};
        }
    }
    std::vector<FittedSegment> segments;
    for (std::size_t end = values.size(); end > 0; end = best[end].begin) segments.push_back(best[end]);
    std::ranges::reverse(segments);
    return segments;
}

}  // namespace

std::vector<TrendChange> find_trend_changes(std::span<const double> times, double threshold_percent,
                                            double usual_noise) {
    if (times.size() < 2) return {};
    std::vector<double> logarithms(times.size());
    std::ranges::transform(times, logarithms.begin(), [](double time) { return std::log(time); });
    const double noise = scatter_of(logarithms, usual_noise);
    const double price = (3 * std::log(static_cast<double>(times.size())) + 10) * noise * noise;
    const std::vector<FittedSegment> segments = partition(without_outliers(logarithms, noise), price);
    const double least_change = std::log1p(threshold_percent / 100);

    // Slopes and small jumps add up, until a step or a turn ends the drift.
    std::vector<TrendChange> changes;
    TrendChange drift{.kind = TrendChange::Kind::drift};
    double drifted = 0;
    const auto end_drift = [&] {
        drift.ratio = std::exp(drifted);
        if (std::abs(drifted) > least_change) {
            changes.push_back(drift);
            if (drift.last == drift.first + 1) changes.back().kind = TrendChange::Kind::step;
        }
        drifted = 0;
    };
    const auto add_to_drift = [&](std::size_t first, std::size_t last, double change) {
        if (change == 0) return;
        if (change * drifted < 0 && std::abs(change) > least_change) end_drift();
        if (drifted == 0) drift.first = first;
        drift.last = last;
        drifted += change;
    };
    for (std::size_t index = 0; index < segments.size(); ++index) {
        const FittedSegment& segment = segments[index];
        const double jump = index == 0 ? 0 : segment.first_value - segments[index - 1].last_value;
        // Where a slope starts or ends, the fits on its two sides may miss each other by about the noise.
        if (std::abs(jump) > std::max(least_change, 2 * noise)) {
            end_drift();
            changes.push_back({TrendChange::Kind::step, segment.begin - 1, segment.begin, std::exp(jump)});
        } else if (index > 0) {
            add_to_drift(segment.begin - 1, segment.begin, jump);
        }
        add_to_drift(segment.begin, segment.end - 1, segment.last_value - segment.first_value);
    }
    end_drift();
    return changes;
}

}  // namespace nnbench
