#pragma once

#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/verify/comparator.hpp"

namespace nnbench {

/// Gathers a tensor's wrong elements, and says what they have in common.
class Pattern {
public:
    /// `before` is the tensor as the kernel got it, if it is state; otherwise null.
    Pattern(const Snapshot& actual, const HostTensor* before);

    void add(const WrongElement& element);

    /// "never written", "0.5 times the expected value"; empty if the values show nothing.
    [[nodiscard]] std::string values() const;
    /// Whether they are all numbers of bf16, in a tensor that holds finer ones, and near their expected
    /// values.
    [[nodiscard]] bool is_rounded_to_bf16() const;
    /// "only the last column"; empty if they are spread over the whole tensor.
    [[nodiscard]] std::string places() const;
    /// The factor by which they are all off, if `values` names one.
    [[nodiscard]] std::optional<double> common_factor() const;
    [[nodiscard]] bool is_unwritten() const { return unwritten_ == count_; }

    /// The norm of the wrong elements' errors over that of their expected values.
    [[nodiscard]] double relative_error() const { return std::sqrt(error_squares_ / expected_squares_); }

private:
    struct Spread {
        Index lowest = max_index;
        Index highest = 0;
        Index period = 0;  ///< The greatest common divisor of the distances between them.
    };

    [[nodiscard]] std::string axis_name(std::size_t axis) const;
    [[nodiscard]] std::string place_along(std::size_t axis) const;
    [[nodiscard]] std::string borders() const;

    const Snapshot& actual_;
    const HostTensor* before_;
    Index count_ = 0;
    Index unwritten_ = 0;
    Index not_numbers_ = 0;
    Index infinite_ = 0;
    Index zeros_ = 0;
    Index unchanged_ = 0;
    Index in_bf16_ = 0;
    double error_squares_ = 0;
    double expected_squares_ = 0;
    double lowest_factor_;
    double highest_factor_;
    std::vector<Spread> spreads_;
    Spread in_memory_;
    /// For each wrong element, a bit for every axis on whose border it lies.
    std::set<unsigned> border_masks_;
};

}  // namespace nnbench
