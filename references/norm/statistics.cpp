#include "references/norm/statistics.hpp"

#include <array>
#include <bit>
#include <cstring>

#include <Eigen/Core>

#include "references/pieces.hpp"
#include "references/rules/lanes.hpp"
#include "references/rules/map.hpp"

namespace nnbench::norm {
namespace {

using rules::Lanes;
using Values = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, Piece::capacity>;

/// Calls `use(values)` for the group's elements in memory order, a piece at a time.
template <typename Use>
void for_each_part(const Shape& shape, const HostTensor& x, Index group, const Use& use) {
    const Index run = shape.run_size();
    const Index start = group / shape.groups * shape.sample_size() + group % shape.groups * run;
    for (Index done = 0; done < shape.group_size(); done += Piece::capacity) {
        Values values(std::min(Piece::capacity, shape.group_size() - done));
        const std::span all(values.data(), values.size());
        const Index run_start = start + done / run * shape.channels;
        const Index rest_of_run = std::min(std::ssize(all), run - done % run);
        x.load(run_start + done % run, all.first(rest_of_run));
        x.load_runs(run_start + shape.channels, run, shape.channels, all.subspan(rest_of_run));
        use(values);
    }
}

using Words = Eigen::Array<std::uint64_t, rules::Slice::capacity, 1>;

Words bits_of(const Lanes& lanes) {
    Words words;
    std::memcpy(words.data(), lanes.data(), sizeof words);
    return words;
}

/// The systematic error in the mean of some terms that are summed one by one. Each addition rounds its
/// term to the spacing of the partial sum. Terms that are spread over many spacings round both ways, and
/// terms that are alike all round the same way, so this rounds the terms themselves to find out.
class Drift {
public:
    /// `spacing` is that of the largest partial sum.
    explicit Drift(double spacing) : coarsest_(spacing > 0 ? std::ldexp(1.0, std::ilogb(spacing)) : 0) {}

    [[gnu::flatten]] void add(const Values& terms) {
        // Adding this rounds a term to a multiple of the spacing, and leaves the multiple in the low bits.
        const double coarsest_rounder = 0x1.8p52 * coarsest_;
        const double most_finer = coarsest_ / (2 << spacings);
        std::array<Words, spacings> sums;
        sums.fill(Words::Zero());
        Lanes finer = Lanes::Zero();
        rules::for_each_slice(terms.size(), [&](rules::Slice slice) {
            const Lanes term = slice.load(terms.data());
#pragma GCC unroll 8
            for (int i = 0; i < spacings; ++i) sums[i] += bits_of(term + coarsest_rounder / (1 << i));
            // No addition errs by more than its term, so zeros cost nothing.
            finer += term.abs().min(most_finer);
        });
        const double total = terms.sum();
        // The lanes past the last term had the rounder added too.
        const Index added = round_up(terms.size(), rules::Slice::capacity);
        for (int i = 0; i < spacings; ++i) {
            const auto multiples = static_cast<Index>(
                sums[i].sum() - added * std::bit_cast<std::uint64_t>(coarsest_rounder / (1 << i)));
            biases_[i] += std::abs(static_cast<double>(multiples) * coarsest_ / (1 << i) - total);
        }
        finer_ += finer.sum();
    }

    /// Twice the worst that was measured, and the worst case for all finer spacings.
    [[nodiscard]] double of_mean(double count) const {
        return (2 * std::ranges::max(biases_) + finer_) / count;
    }

private:
    static constexpr int spacings = 6;

    double coarsest_;
    std::array<double, spacings> biases_{};
    double finer_ = 0;
};

/// The same where a kernel may divide each term by the count before it adds it. The quotients fall
/// differently among the spacings: terms that add up exactly may drift once they are divided.
class MeanDrift {
public:
    /// `magnitude` is the mean of the terms' sizes.
    MeanDrift(Index count, double magnitude, double step)
        : count_(static_cast<double>(count)),
          divides_exactly_(std::has_single_bit(static_cast<std::uint64_t>(count))),
          whole_(step * count_ * magnitude),
          divided_(step * magnitude) {}

    void add(const Values& terms) {
        whole_.add(terms);
        if (!divides_exactly_) divided_.add(terms * (1 / count_));
    }

    [[nodiscard]] double of_mean() const {
        return std::max(whole_.of_mean(count_), count_ * divided_.of_mean(count_));
    }

private:
    double count_;
    bool divides_exactly_;
    Drift whole_;
    Drift divided_;
};

/// The errors of summation alone.
struct SumErrors {
    double mean = 0;
    double running_mean = 0;  ///< In Welford's method, and of the parts that are merged.
    double variance = 0;
};

SumErrors sum_errors(const Shape& shape, const HostTensor& x, Index group, const Statistics& exact,
                     const NumberFormat& accumulator) {
    const double step = accumulator.step();
    // The worst case needs no look at the data, but in 16 bits it soon nears the sum itself.
    const Index short_sum = std::min<Index>(accumulator.integer_range() / 8, 1024);
    const auto count = static_cast<double>(shape.group_size());
    const double worst = step * count / 2;
    const double walk = std::min(worst, 2 * step * std::sqrt(count));
    if (shape.group_size() <= short_sum)
        return {worst * exact.magnitude, walk * exact.magnitude, worst * exact.variance};

    // A longer serial sum stalls, and a bound that allows that would pass a mean of zero.
    constexpr double longest_serial_sum = 0x1p22;
    const double partial_step = step * std::min(1.0, longest_serial_sum / count);
    MeanDrift values(shape.group_size(), exact.magnitude, partial_step);
    Drift deviations(partial_step * count * exact.magnitude);
    MeanDrift squares(shape.group_size(), exact.variance, partial_step);
    for_each_part(shape, x, group, [&](const Values& part) {
        values.add(part);
        deviations.add(part - exact.mean);
        squares.add((part - exact.mean).square());
    });
    const auto error = [&](double drift, double magnitude) {
        return std::min(worst * magnitude, walk * magnitude + drift);
    };
    const double running_mean = error(deviations.of_mean(count), exact.magnitude);
    return {std::max(error(values.of_mean(), exact.magnitude), running_mean), running_mean,
            error(squares.of_mean(), exact.variance)};
}

}  // namespace

Statistics group_statistics(const Shape& shape, const HostTensor& x, Index group, bool is_centred) {
    const double smallest_normal = format_of(x.spec().dtype).smallest_normal;
    Statistics all{.is_centred = is_centred};
    double count = 0;
    for_each_part(shape, x, group, [&](const Values& part) {
        const auto size = static_cast<double>(part.size());
        const double mean = is_centred ? part.mean() : 0;
        const double gap = mean - all.mean;
        const double share = size / (count + size);
        all.mean += gap * share;
        all.variance += (part - mean).square().sum() + gap * gap * count * share;
        all.magnitude += part.abs().sum();
        if (part.abs().minCoeff() < smallest_normal)
            all.denormal =
                std::max(all.denormal, (part.abs() < smallest_normal).select(part.abs(), 0).maxCoeff());
        count += size;
    });
    all.variance /= count;
    all.magnitude /= count;
    all.rstd = 1 / std::sqrt(all.variance + shape.eps);
    return all;
}

StatisticsError statistics_error(const Shape& shape, const HostTensor& x, Index group,
                                 const Statistics& exact, const NumberFormat& accumulator) {
    const double step = accumulator.step();
    // Every term may be flushed, if it is divided by the count before it is added.
    const double flush = static_cast<double>(shape.group_size()) * accumulator.smallest_normal;
    const SumErrors sums = sum_errors(shape, x, group, exact, accumulator);
    const double outside_sum = 4 * step * exact.magnitude + exact.denormal + flush;
    const double mean = exact.is_centred ? sums.mean + outside_sum : 0;

    // Deviations from a wrong mean add its square. Those from a running mean also add a cross term.
    const double running_mean = exact.is_centred ? sums.running_mean + outside_sum : exact.denormal;
    const double variance =
        sums.variance + 8 * step * exact.variance + flush + 2 * std::sqrt(exact.variance) * running_mean;
    const double highest = 1 / std::sqrt(std::max(exact.variance - variance, 0.0) + shape.eps);
    const double lowest = 1 / std::sqrt(exact.variance + variance + mean * mean + shape.eps);
    // The last step is half of eps's own rounding and its addition.
    constexpr double roundings = rules::root_steps + rules::division_steps + 1;
    return {mean, rules::between(exact.rstd, lowest, highest).error + roundings * step * highest};
}

}  // namespace nnbench::norm
