#pragma once

#include <span>
#include <vector>

#include "harness/suites/edge/hazard.hpp"

namespace nnbench {

enum class Resolution { coarse, fine };

/// Which classes of two keys have met in one case. The classes of all keys are numbered in one row.
class PairCoverage {
public:
    PairCoverage(const ShapeSpace& space, Resolution resolution);

    [[nodiscard]] Resolution resolution() const { return resolution_; }
    [[nodiscard]] std::size_t class_count() const { return classes_.size(); }
    [[nodiscard]] const Condition& condition(std::size_t key_class) const { return classes_[key_class]; }
    /// For each key, its classes.
    [[nodiscard]] std::span<const std::vector<std::size_t>> keys() const { return keys_; }
    /// The classes that a point has, without those of keys that have no effect on it.
    [[nodiscard]] std::vector<std::size_t> classes_of(const Point& point) const;

    /// A class has met itself if any case has it.
    [[nodiscard]] bool have_met(std::size_t first, std::size_t second) const {
        return met_[first * classes_.size() + second];
    }
    [[nodiscard]] bool would_gain(const Point& point) const;
    void add(const Point& point);

private:
    const ShapeSpace* space_;
    Resolution resolution_;
    Conditions classes_;
    std::vector<std::vector<std::size_t>> keys_;
    std::vector<bool> met_;
};

}  // namespace nnbench
