#include "harness/verify/pattern.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/ranges.h>

namespace nnbench {
namespace {

/// Fewer wrong elements than this share a period, a factor or a border by chance.
constexpr Index enough_for_a_trend = 8;

/// A user's axis may be named in the plural already.
std::string plural_of(const std::string& noun) {
    if (noun.ends_with('s')) return noun;
    if (noun.ends_with("ry")) return noun.substr(0, noun.size() - 1) + "ies";
    return noun + (noun.ends_with("ch") || noun.ends_with('x') ? "es" : "s");
}

}  // namespace

Pattern::Pattern(const Snapshot& actual, const HostTensor* before)
    : actual_(actual),
      before_(before),
      lowest_factor_(std::numeric_limits<double>::infinity()),
      highest_factor_(-lowest_factor_),
      spreads_(actual.spec().shape.size()) {}

void Pattern::add(const WrongElement& element) {
    unwritten_ += actual_.is_unwritten(element.index);
    not_numbers_ += std::isnan(element.value);
    infinite_ += std::isinf(element.value);
    zeros_ += element.value == 0;
    in_bf16_ += round_to(DType::bf16, element.value) == element.value;
    error_squares_ += (element.value - element.expected) * (element.value - element.expected);
    expected_squares_ += element.expected * element.expected;
    unchanged_ += before_ != nullptr && (*before_)[element.index] == element.value;
    lowest_factor_ = std::min(lowest_factor_, element.value / element.expected);
    highest_factor_ = std::max(highest_factor_, element.value / element.expected);

    const auto widen = [&](Spread& spread, Index coordinate) {
        if (count_ > 0 && spread.period != 1)
            spread.period = std::gcd(spread.period, coordinate - spread.lowest);
        spread.lowest = std::min(spread.lowest, coordinate);
        spread.highest = std::max(spread.highest, coordinate);
    };
    widen(in_memory_, element.index);
    const auto& shape = actual_.spec().shape;
    unsigned mask = 0;
    Index rest = element.index;
    for (auto axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
        const Index coordinate = rest % shape[axis];
        widen(spreads_[axis], coordinate);
        if (shape[axis] > 3 && (coordinate == 0 || coordinate == shape[axis] - 1)) mask |= 1U << axis;
    }
    border_masks_.insert(mask);
    ++count_;
}

std::string Pattern::values() const {
    if (is_unwritten()) return "never written";
    if (unchanged_ == count_) return "never updated";
    if (not_numbers_ == count_)
        return "NaN, as from a read out of range or of unwritten memory, an overflow, 0/0 or sqrt(-x)";
    if (infinite_ + not_numbers_ == count_) return "infinite, as from an overflow";
    if (infinite_ + not_numbers_ > 0) return fmt::format("{} of them not finite", infinite_ + not_numbers_);
    if (zeros_ == count_) return "zero";
    const auto factor = common_factor();
    if (!factor) return {};
    // Enough digits to show how far from 1 it is.
    const int digits = std::max(4, 2 - static_cast<int>(std::log10(std::abs(*factor - 1))));
    return fmt::format("{:.{}g} times the expected value", *factor, digits);
}

std::optional<double> Pattern::common_factor() const {
    if (count_ < enough_for_a_trend || unchanged_ == count_ || infinite_ + not_numbers_ > 0)
        return std::nullopt;
    const double factor = (lowest_factor_ + highest_factor_) / 2;
    if (highest_factor_ - lowest_factor_ < 0.05 * std::min(std::abs(factor - 1), std::abs(factor)))
        return factor;
    return std::nullopt;
}

bool Pattern::is_rounded_to_bf16() const {
    constexpr NumberFormat bf16 = format_of(DType::bf16);
    return count_ >= enough_for_a_trend && in_bf16_ == count_ && relative_error() < bf16.step() &&
           format_of(actual_.spec().dtype).significand_bits > bf16.significand_bits;
}

std::string Pattern::axis_name(std::size_t axis) const {
    const auto& names = actual_.spec().axes;
    return axis < names.size() ? names[axis] : fmt::format("axis {} index", axis);
}

std::string Pattern::place_along(std::size_t axis) const {
    const auto [lowest, highest, period] = spreads_[axis];
    const Index size = actual_.spec().shape[axis];
    const Index width = highest - lowest + 1;
    const std::string name = axis_name(axis);
    const std::string names = plural_of(name);
    if (size == 1) return {};
    if (width == 1) {
        if (highest == size - 1) return "the last " + name;
        return lowest == 0 ? "the first " + name : fmt::format("{} {}", name, lowest);
    }
    if (period == size - 1 && size > 2) return "the first and last " + name;
    if (period > 1 && count_ >= enough_for_a_trend && period == width - 1)
        return fmt::format("{} {} and {}", names, lowest, highest);
    if (period > 1 && count_ >= enough_for_a_trend)
        return fmt::format("{} {} to {} in steps of {}", names, lowest, highest, period);
    // Scattered elements leave gaps at the ends too, so a range counts only if it is unlikely by chance.
    if (std::pow(static_cast<double>(width) / static_cast<double>(size), static_cast<double>(count_)) > 0.01)
        return {};
    if (highest == size - 1) return fmt::format("the last {} {}", width, names);
    return lowest == 0 ? fmt::format("the first {} {}", width, names)
                       : fmt::format("{} {} to {}", names, lowest, highest);
}

std::string Pattern::borders() const {
    if (count_ < enough_for_a_trend) return {};
    for (const int size : {2, 3}) {
        for (unsigned axes = 1; axes < 1U << spreads_.size(); ++axes) {
            if (std::popcount(axes) != size) continue;
            if (!std::ranges::all_of(border_masks_, [&](unsigned mask) { return (mask & axes) != 0; }))
                continue;
            std::vector<std::string> names;
            for (std::size_t axis = 0; axis < spreads_.size(); ++axis) {
                if ((axes >> axis & 1) != 0) names.push_back(axis_name(axis));
            }
            return fmt::format("only at the borders: a first or last {}", fmt::join(names, " or "));
        }
    }
    return {};
}

std::string Pattern::places() const {
    const Index elements = actual_.spec().elements();
    if (count_ == elements) return "every element";
    std::vector<std::string> limits;
    for (std::size_t axis = 0; axis < spreads_.size(); ++axis) {
        if (auto place = place_along(axis); !place.empty()) limits.push_back(std::move(place));
    }
    if (!limits.empty()) return fmt::format("only {}", fmt::join(limits, ", "));
    if (in_memory_.lowest == elements - count_) return fmt::format("only the last {} elements", count_);
    return borders();
}

}  // namespace nnbench
