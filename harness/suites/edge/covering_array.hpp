#pragma once

#include "harness/suites/edge/pair_coverage.hpp"
#include "harness/suites/edge/shape_search.hpp"

namespace nnbench {

/// In the seconds of `ShapeSpace::cost`.
struct Budget {
    double ordinary_case = 0;  ///< What keys may grow to when nothing calls for more.
    double dearest_case = 0;
    double ordinary_pairs = 0;  ///< For all the pairs that fit an ordinary case.
    double large_classes = 0;   ///< For one case of each class that does not.
    double large_pairs = 0;     ///< For the pairs of classes past 16 bits, and again for all the rest.
};

/// Greedily makes cases, all taken by the kernel, until every pair of classes has met or the budget is spent.
class CoveringArray {
public:
    /// Adds a case, or declines it. Whatever it costs is taken from `allowance`.
    using Admit = std::function<bool(const Point&, double& allowance)>;

    /// `examples` are points that the kernel takes, and the first is the smallest. `coverage` holds the pairs
    /// that have met already.
    CoveringArray(ShapeSearch& search, std::span<const Point> examples, PairCoverage coverage, Budget budget,
                  Admit admit, Noise noise);

    /// Cases are taken from `offers` where that helps, so that kernels share cases and their references.
    /// Only pairs that have met in `wanted` are searched for, unless it is null.
    void build(std::span<const Point> offers, const PairCoverage* wanted);

    [[nodiscard]] const PairCoverage& coverage() const { return coverage_; }

private:
    using Pair = std::pair<std::size_t, std::size_t>;

    [[nodiscard]] Goal goal_of(Pair pair) const;
    void find_witnesses();
    std::vector<Pair> open_pairs(const PairCoverage* wanted);
    [[nodiscard]] double estimate_cost(Pair pair) const;
    std::optional<Point> smallest_with(Pair pair);
    bool add(const Point& point, double& allowance);
    void add_offer(const Point& offer, double& allowance);
    void add_around(const Point& seed, Pair pair, double& allowance);
    Point fill(Point point, Pair pair, double max_cost);
    std::vector<std::size_t> by_gain(std::span<const std::size_t> key, std::span<const std::size_t> chosen,
                                     double skew);

    ShapeSearch& search_;
    const ShapeSpace& space_;
    std::span<const Point> examples_;
    PairCoverage coverage_;
    Budget budget_;
    Admit admit_;
    Random random_;
    /// For each class, a cheap point that has it, if the kernel takes one.
    std::vector<std::optional<Point>> witnesses_;
};

}  // namespace nnbench
