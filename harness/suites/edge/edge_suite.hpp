#pragma once

#include <string>
#include <vector>

#include "harness/core/registry.hpp"
#include "harness/suites/edge/covering_array.hpp"

namespace nnbench {

/// One row of `edge.csv`, in each of its dtypes and layouts.
struct EdgeRow {
    std::string name;
    std::string hazard_text;
    Conditions hazard;
    std::vector<Point> points;
};

/// The part of one operation's `edge` suite that is the same for every kernel.
class EdgeSuite {
public:
    /// The operation has a shape space. The suite has the default dtypes, with `featured` for the one of its
    /// size.
    EdgeSuite(const Operation& operation, const Registry& registry, Resolution resolution, std::uint64_t seed,
              DType featured = default_dtypes.front());
    // The coverage points at the space.
    EdgeSuite(const EdgeSuite&) = delete;
    EdgeSuite& operator=(const EdgeSuite&) = delete;

    [[nodiscard]] const Operation& operation() const { return operation_; }
    [[nodiscard]] Resolution resolution() const { return resolution_; }
    [[nodiscard]] Noise noise() const { return noise_; }
    /// The operation's, with the dtype and the layout as keys.
    [[nodiscard]] const ShapeSpace& space() const { return space_; }
    [[nodiscard]] std::span<const EdgeRow> rows() const { return rows_; }
    /// The cases of the suites that are timed: the shapes that kernels are written for.
    [[nodiscard]] std::span<const Point> realistic() const { return realistic_; }
    /// The covering array of a kernel that takes everything, and the pairs that meet in it and the rows.
    [[nodiscard]] std::span<const Point> array() const { return array_; }
    [[nodiscard]] const PairCoverage& coverage() const { return coverage_; }
    [[nodiscard]] Budget budget() const;

    [[nodiscard]] Point point_of(const Case& problem) const;
    /// That a point has the dtype and the layout of this one.
    [[nodiscard]] Conditions format_of(const Point& point) const;
    /// Unnamed. Nothing if the operation refuses it.
    [[nodiscard]] std::optional<Case> case_at(const Point& point) const;

private:
    void read_suites(const Registry& registry, DType featured);

    const Operation& operation_;
    Resolution resolution_;
    Noise noise_;
    ShapeSpace space_;
    PairCoverage coverage_;
    std::vector<EdgeRow> rows_;
    std::vector<Point> realistic_;
    std::vector<Point> array_;
};

/// What one more case costs, however small it is.
inline constexpr double case_overhead_seconds = 0.02;

}  // namespace nnbench
