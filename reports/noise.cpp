#include "reports/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace nnbench {
namespace {

constexpr double normal_95 = 1.960;
constexpr double normal_99 = 2.576;

/// The deviation between runs of the fixed cost of a launch, which rules the shortest kernels.
constexpr double launch_jitter_us = 0.15;

struct ShareRange {
    double least;
    double most;
};
/// The upper end stops a change that moves every kernel by a different amount from passing for noise.
constexpr ShareRange gpu_share{0.01, 0.02};
constexpr ShareRange cpu_share{0.04, 0.15};

bool is_time(double value) {
    return std::isfinite(value) && value > 0;
}

std::vector<double> sorted_times(std::vector<double> times) {
    std::erase_if(times, [](double time) { return !is_time(time); });
    std::ranges::sort(times);
    return times;
}

/// The least step between two samples of one result; 0 if no result has two that differ.
double timer_step(std::span<const TimingPair> pairs, const Timing* TimingPair::* side) {
    constexpr double rounding_us = 1e-3;
    double least = 0;
    for (const TimingPair& pair : pairs) {
        const std::vector<double> samples = sorted_times((pair.*side)->samples_us);
        for (std::size_t index = 1; index < samples.size(); ++index) {
            const double step = samples[index] - samples[index - 1];
            if (step > rounding_us && (least == 0 || step < least)) least = step;
        }
    }
    return least;
}

/// Rousseeuw and Croux's Qn: a deviation from the lower quartile of the distances between values.
/// Neither a shift of all the values nor a change in up to half of them inflates it much.
double robust_deviation(std::span<const double> values) {
    constexpr std::size_t most_values = 500;
    const std::size_t stride = values.size() / most_values + 1;
    std::vector<double> distances;
    for (std::size_t first = 0; first < values.size(); first += stride) {
        for (std::size_t second = 0; second < first; second += stride)
            distances.push_back(std::abs(values[first] - values[second]));
    }
    const auto quartile = distances.begin() + std::ssize(distances) / 4;
    std::ranges::nth_element(distances, quartile);
    return 2.219 * *quartile;
}

/// A result is measured again because its first time was high, so that time is biased and is left out.
std::vector<double> unbiased_medians(const Timing& timing) {
    const std::vector<double> medians = sorted_times(timing.remeasured_us);
    return medians.empty() ? std::vector{timing.median_us} : medians;
}

struct Estimate {
    double time_us;
    double log_variance;
};

Estimate estimate(const Timing& timing, RunNoise noise) {
    const std::vector<double> medians = unbiased_medians(timing);
    const double time = settled(timing).median_us;
    const auto runs = static_cast<double>(medians.size());

    const bool has_interval = is_time(timing.low_us) && is_time(timing.high_us);
    const double sampling = has_interval ? std::log(timing.high_us / timing.low_us) / (2 * normal_95) : 0;
    const double modelled = std::pow(std::hypot(sampling, noise.share, launch_jitter_us / time), 2);
    double observed = 0;
    for (const double median : medians)
        observed += std::pow(std::log(median / time), 2) / std::max(runs - 1, 1.0);
    return {.time_us = time, .log_variance = std::max(modelled, observed) / runs};
}

}  // namespace

Timing settled(const Timing& timing) {
    const std::vector<double> medians = unbiased_medians(timing);
    // Disturbances only add time, so take the lower of two middle values.
    const double time = medians[(medians.size() - 1) / 2];
    const double scale = is_time(timing.median_us) ? time / timing.median_us : 1;
    return {.median_us = time, .low_us = timing.low_us * scale, .high_us = timing.high_us * scale};
}

RunNoise estimate_noise(std::span<const TimingPair> pairs, bool is_cpu) {
    constexpr std::size_t fewest_pairs = 8;
    std::vector<double> logarithms;
    for (const auto& [before, after] : pairs)
        logarithms.push_back(std::log(after->median_us / before->median_us));
    const double seen = pairs.size() >= fewest_pairs ? robust_deviation(logarithms) / std::numbers::sqrt2 : 0;
    const auto [least, most] = is_cpu ? cpu_share : gpu_share;
    // A few scattered samples are far apart without the timer being coarse; no GPU's timer is coarser than
    // this.
    constexpr double coarsest_step_us = 2.1;
    const double step =
        std::max(timer_step(pairs, &TimingPair::before), timer_step(pairs, &TimingPair::after));
    return {.share = std::clamp(seen, least, most), .timer_step_us = std::min(step, coarsest_step_us)};
}

TimeRatio time_ratio(TimingPair pair, RunNoise noise) {
    const Estimate before = estimate(*pair.before, noise);
    const Estimate after = estimate(*pair.after, noise);
    // Rounding does not average out: equal times can have medians a whole step apart.
    const double margin = std::exp(normal_99 * std::sqrt(before.log_variance + after.log_variance)) *
                          (1 + noise.timer_step_us / std::min(before.time_us, after.time_us));
    const double value = after.time_us / before.time_us;
    return {.old_us = before.time_us,
            .new_us = after.time_us,
            .value = value,
            .low = value / margin,
            .high = value * margin};
}

}  // namespace nnbench
