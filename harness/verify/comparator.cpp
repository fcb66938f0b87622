#include "harness/verify/comparator.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <mutex>

namespace nnbench {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Index block_size = 128;
/// In elements. The three arrays are read in turns, which the processor's own prefetcher follows badly.
constexpr Index prefetch_distance = 512;

/// Consecutive elements, and where their expected values start, if they have any.
struct Stretch {
    IndexRange elements;
    std::optional<Index> position;
};

struct Candidate {
    double ratio = 0;
    double error = 0;
    WrongElement element;
    double bound = 0;

    /// Ties go to the larger error, then the lower index, so that threads do not change the answer.
    [[nodiscard]] bool is_worse_than(const Candidate& other) const {
        return std::tie(ratio, error, other.element.index) >
               std::tie(other.ratio, other.error, element.index);
    }
};

std::vector<Stretch> split_into_stretches(const Expected& expected, Index elements) {
    std::vector<Stretch> stretches;
    Index next = 0;
    Index position = 0;
    const auto advance_to = [&](Index end, bool has_values) {
        while (next < end) {
            const IndexRange range{next, std::min(end, next + element_grain)};
            stretches.push_back({range, has_values ? std::optional(position) : std::nullopt});
            position += has_values ? range.size() : 0;
            next = range.end;
        }
    };
    for (const IndexRange& range : expected.ranges) {
        advance_to(range.begin, false);
        advance_to(range.end, true);
    }
    advance_to(elements, false);
    return stretches;
}

double error_of(double value, double expected, double bound, DType dtype) {
    if (std::isnan(value) || std::isnan(expected)) return infinity;
    if (std::isinf(value)) {
        // Right only if the true result may itself lie past the dtype's range.
        return round_to(dtype, expected + std::copysign(bound, value)) == value ? 0 : infinity;
    }
    return std::abs(value - expected);
}

/// The block that is `prefetch_distance` after the element `first`, if there is one.
void prefetch_block(std::span<const std::byte> array, Index element_bytes, Index first) {
    constexpr Index line_bytes = 64;
    const Index start = (first + prefetch_distance) * element_bytes;
    const Index end = std::min(start + block_size * element_bytes, std::ssize(array));
    for (Index at = start; at < end; at += line_bytes) __builtin_prefetch(&array[at], 0, 2);
}

/// One thread's findings in one stretch.
class Scan {
public:
    /// Ratios below `known_ratio`, which some other element has, are of no interest unless they are over 1.
    Scan(const Snapshot& actual, const Expected& expected, std::span<const float> bounds, double known_ratio)
        : actual_(actual), expected_(expected), bounds_(bounds), known_ratio_(known_ratio) {}

    void check(const Stretch& stretch) {
        std::array<double, block_size> storage;
        for (Index done = 0; done < stretch.elements.size(); done += block_size) {
            const Index first = stretch.elements.begin + done;
            const auto values =
                std::span(storage).first(std::min(block_size, stretch.elements.size() - done));
            prefetch_block(actual_.bytes(), size_of(actual_.spec().dtype), first);
            actual_.load(first, values);
            if (!stretch.position) {
                check_written(first, values);
            } else if (may_hold_new_worst(*stretch.position + done, values)) {
                for (Index i = 0; i < std::ssize(values); ++i)
                    check_element(first + i, *stretch.position + done + i, values[i]);
            }
        }
    }

    std::vector<WrongElement> wrong;
    Candidate worst;

private:
    /// The vectorised screen that almost every block stops at.
    [[nodiscard]] bool may_hold_new_worst(Index position, std::span<const double> values) const {
        static constexpr std::array<float, block_size> no_tolerance{};
        const double* expected = &expected_.values[position];
        const float* bounds = bounds_.empty() ? no_tolerance.data() : &bounds_[position];
        prefetch_block(std::as_bytes(std::span(expected_.values)), sizeof(double), position);
        prefetch_block(std::as_bytes(bounds_), sizeof(float), position);
        // Just under it, so that no rounding makes the answer depend on the order of the stretches.
        const double share = std::min(std::max(worst.ratio, known_ratio_), 1.0) * (1 - 0x1p-50);
        Index within = 0;
        // As a difference, so that an infinite error is not within an infinite bound.
        for (std::size_t i = 0; i < values.size(); ++i)
            within += std::abs(values[i] - expected[i]) - share * bounds[i] <= 0;
        return within != std::ssize(values);
    }

    void check_written(Index first, std::span<const double> values) {
        Index missing = 0;
        for (const double value : values) missing += std::isnan(value);
        for (Index i = 0; missing > 0 && i < std::ssize(values); ++i) {
            if (std::isnan(values[i])) record({infinity, infinity, {first + i, values[i], values[i]}});
        }
    }

    void check_element(Index index, Index position, double value) {
        const double bound = bounds_.empty() ? 0 : bounds_[position];
        // Nothing is known of it, as of 0 / 0.
        if (expected_.may_be_undefined && std::isinf(bound) && !std::isinf(expected_.values[position]) &&
            !actual_.is_unwritten(index))
            return;
        double error = error_of(value, expected_.values[position], bound, actual_.spec().dtype);
        if (error > bound) {
            for (const Alternative& other :
                 std::ranges::equal_range(expected_.alternatives, position, {}, &Alternative::position)) {
                error = std::min(error, error_of(value, other.value, bound, actual_.spec().dtype));
            }
        }
        if (error == 0) return;
        const double ratio = std::isinf(error) || std::isnan(bound) ? infinity : error / bound;
        record({ratio, error, {index, value, expected_.values[position]}, bound});
    }

    void record(const Candidate& candidate) {
        if (candidate.ratio > 1) wrong.push_back(candidate.element);
        if (candidate.is_worse_than(worst)) worst = candidate;
    }

    const Snapshot& actual_;
    const Expected& expected_;
    std::span<const float> bounds_;
    double known_ratio_;
};

}  // namespace

Errors compare_elements(const Snapshot& actual, const Expected& expected, std::span<const float> bounds,
                        const std::function<void(const WrongElement&)>& on_wrong) {
    const auto stretches = split_into_stretches(expected, actual.spec().elements());
    Errors errors{.checked = std::ssize(expected.values)};
    Candidate worst;
    std::atomic<double> known_ratio = 0;
    std::mutex mutex;
    parallel_for(std::ssize(stretches), 1, [&](Index index, Index /*end*/) {
        Scan scan(actual, expected, bounds, known_ratio);
        scan.check(stretches[index]);
        const std::scoped_lock lock(mutex);
        errors.wrong += std::ssize(scan.wrong);
        if (scan.worst.is_worse_than(worst)) worst = scan.worst;
        known_ratio = worst.ratio;
        if (on_wrong) std::ranges::for_each(scan.wrong, on_wrong);
    });
    if (bounds.empty() && expected.find_mismatches && errors.wrong == 0) {
        errors.checked = actual.spec().elements();
        const auto reader = [&](Index first, std::span<double> values) { actual.load(first, values); };
        for (const auto& [index, value, right] : expected.find_mismatches(reader)) {
            const Candidate found{
                infinity, error_of(value, right, 0, actual.spec().dtype), {index, value, right}};
            ++errors.wrong;
            if (found.is_worse_than(worst)) worst = found;
            if (on_wrong) on_wrong(found.element);
        }
    }
    errors.worst_ratio = worst.ratio;
    if (errors.wrong > 0) {
        errors.worst = {actual.spec().coordinates(worst.element.index), worst.element.value,
                        worst.element.expected, worst.bound};
    }
    return errors;
}

}  // namespace nnbench
