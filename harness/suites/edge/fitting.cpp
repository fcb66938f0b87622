#include "harness/suites/edge/fitting.hpp"

#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "harness/core/result.hpp"
#include "harness/suites/edge/variant_search.hpp"

namespace nnbench {
namespace {

/// Beside these, the name of each row is a stem. A stem has no '.', which filters rely on.
constexpr std::string_view pairs_stem = "pairs";
constexpr std::string_view limit_stem = "limit";
constexpr std::string_view variant_stem = "variant";

constexpr int tries_for_a_hazard = 160;
constexpr int tries_for_a_format = 40;
/// A GPU runs the kernel at once, and leaves only the reference to pay for.
constexpr double gpu_speedup = 3;
/// Large tiles are chosen only for shapes that fill a GPU.
constexpr double gpu_variant_seconds = 2000;

std::string describe_class(const Range& range) {
    if (range.low == range.high) return fmt::to_string(range.low);
    const char* kind = range.multiple_of > 0 ? "aligned " : range.not_multiple_of > 0 ? "ragged " : "";
    return fmt::format("{}{} to {}", kind, range.low, range.high);
}

class Fitting {
public:
    Fitting(const EdgeSuite& suite, const Kernel& kernel, const DeviceInfo& device)
        : suite_(suite),
          space_(suite.space()),
          is_cpu_(device.is_cpu),
          budget_(suite.budget()),
          probe_(suite, kernel, device),
          search_(
              space_, [this](const Point& point) { return probe_.count_broken(point); }, kernel.rules.numbers,
              suite.noise().stream("search")),
          coverage_(space_, suite.resolution()) {
        if (is_cpu_ || suite.resolution() == Resolution::coarse) return;
        budget_.dearest_case *= gpu_speedup;
        budget_.large_classes *= gpu_speedup;
    }

    FittedCases run() && {
        if (!find_examples()) return {};
        for (const EdgeRow& row : suite_.rows()) {
            for (const Point& point : row.points) {
                if (const auto plan = search_.takes(point) ? probe_.plan(point) : std::nullopt)
                    note(point, *plan);
            }
        }
        CoveringArray array(
            search_, examples_, coverage_, budget_,
            [&](const Point& point, double& allowance) {
                return admit(point, pairs_stem, "pairs of key classes", allowance);
            },
            suite_.noise().stream("array"));
        array.build(suite_.array(), &suite_.coverage());
        fit_rows();
        if (suite_.resolution() == Resolution::fine) reach_limits();
        reach_variants();
        report_classes();
        return std::move(fitted_);
    }

private:
    bool find_examples() {
        std::vector<Point> all(suite_.realistic().begin(), suite_.realistic().end());
        for (const EdgeRow& row : suite_.rows()) all.insert(all.end(), row.points.begin(), row.points.end());
        all.push_back(space_.smallest);
        const auto first = search_.find_any(all);
        if (!first) return false;
        std::ranges::copy_if(all, std::back_inserter(examples_),
                             [&](const Point& each) { return search_.takes(each); });
        std::ranges::stable_sort(examples_, {}, space_.cost);
        examples_.insert(examples_.begin(), search_.shrink(*first, {}));
        // A kernel whose least shape is large must still be checked.
        budget_.dearest_case = std::max(budget_.dearest_case, 2 * space_.cost(examples_.front()));
        return true;
    }

    void note(const Point& point, const Plan& plan) {
        chosen_.insert(point);
        coverage_.add(point);
        probe_.note_programs(plan);
        variants_.insert(plan.variants.begin(), plan.variants.end());
    }

    bool admit(const Point& point, std::string_view stem, std::string_view hazard, double& allowance) {
        if (chosen_.contains(point)) return true;
        const auto plan = allowance > 0 ? probe_.plan(point) : std::nullopt;
        auto problem = suite_.case_at(point);
        if (!plan || !problem) {
            allowance -= case_overhead_seconds;
            return false;
        }
        const double cost = probe_.cost(point, *plan);
        if (cost > budget_.dearest_case) return false;
        allowance -= cost;
        note(point, *plan);
        problem->name = fmt::format("{}@{}", stem, problem->name);
        problem->hazard = hazard;
        // Which case has which hazard changes with the seed, so they replace each other as a whole.
        problem->stands_in_for = fmt::format("{}/edge", suite_.operation().name());
        fitted_.cases.push_back(*std::move(problem));
        return true;
    }

    [[nodiscard]] bool has_tried(const EdgeRow& row) const {
        return std::ranges::any_of(chosen_,
                                   [&](const Point& each) { return has_hazard(each, row.hazard, space_); });
    }

    std::optional<Point> smallest_with(const Conditions& hazard) {
        const Goal goal{hazard, budget_.dearest_case};
        if (auto near = search_.reach(examples_.front(), goal, 0)) return near;
        const auto has_it = [&](const Point& each) { return has_hazard(each, hazard, space_); };
        if (const auto known = std::ranges::find_if(chosen_, has_it); known != chosen_.end())
            return search_.shrink(*known, goal);
        return search_.reach(examples_.front(), goal, tries_for_a_hazard);
    }

    void fit_row(const EdgeRow& row, const Point& smallest, double& allowance) {
        const double least = space_.cost(smallest);
        for (const Point& target : row.points) {
            const double usual = std::max(budget_.ordinary_case, 2 * space_.cost(target));
            // Users' kernels get a row in each of its dtypes and layouts, unless that is dear.
            if (chosen_.contains(target) ||
                ((suite_.resolution() == Resolution::coarse || least > 4 * usual) && has_tried(row)))
                continue;
            const double max_cost = std::max({usual, std::min(8 * least, 16 * budget_.ordinary_case), least});
            Goal goal{row.hazard, 2 * max_cost};
            std::ranges::copy(suite_.format_of(target), std::back_inserter(goal.conditions));
            const auto start = search_.reach(smallest, goal, tries_for_a_format);
            if (!start && has_tried(row)) continue;
            const Point nearest = search_.approach(start.value_or(smallest), target, {row.hazard, max_cost});
            if (!admit(nearest, row.name, row.hazard_text, allowance) && !has_tried(row))
                admit(smallest, row.name, row.hazard_text, allowance);
        }
    }

    void fit_rows() {
        std::vector<std::pair<const EdgeRow*, Point>> reachable;
        for (const EdgeRow& row : suite_.rows()) {
            const auto is_chosen = [&](const Point& point) { return chosen_.contains(point); };
            if (std::ranges::all_of(row.points, is_chosen) ||
                (suite_.resolution() == Resolution::coarse && has_tried(row)))
                continue;
            if (const auto smallest = smallest_with(row.hazard)) reachable.emplace_back(&row, *smallest);
        }
        std::ranges::stable_sort(reachable, {}, [&](const auto& entry) { return space_.cost(entry.second); });
        // Rows that the kernel refuses leave their time to their stand-ins.
        double allowance = budget_.large_classes;
        for (const EdgeRow& row : suite_.rows()) {
            for (const Point& point : row.points) {
                if (!chosen_.contains(point) && suite_.resolution() == Resolution::fine)
                    allowance += space_.cost(point) + case_overhead_seconds;
            }
        }
        for (const auto& [row, smallest] : reachable) fit_row(*row, smallest, allowance);
        for (const EdgeRow& row : suite_.rows()) {
            if (!has_tried(row)) fitted_.untried.push_back(UntriedHazards::of_row(row.hazard_text, row.name));
        }
    }

    /// Where a kernel refuses a key's largest class, the last value that it takes is where its buffers end.
    void reach_limits() {
        const double max_cost = budget_.dearest_case / 8;
        double allowance = budget_.large_classes / 4;
        for (const auto& key : coverage_.keys()) {
            const std::size_t quantity = coverage_.condition(key.back()).quantity;
            const Quantity& size = space_.quantities[quantity];
            if (size.kind != Quantity::Kind::size || coverage_.have_met(key.back(), key.back())) continue;
            const auto rank = [&](const Point& each) {
                return std::tuple(!size.needs || space_.holds(*size.needs, each), size.get(each),
                                  -space_.cost(each));
            };
            const auto highest = std::ranges::max_element(chosen_, {}, rank);
            if (highest == chosen_.end()) return;
            const Point last = search_.raise(*highest, quantity, {.max_cost = max_cost});
            if (space_.cost(last) < max_cost / 2)
                admit(last, limit_stem, fmt::format("the largest {} that it takes", size.name), allowance);
        }
    }

    void reach_variants() {
        if (variants_.empty()) return;
        std::map<std::string, Point> cheapest;
        for (const Point& example : examples_) {
            for (const std::string& variant : probe_.plan(example).value_or(Plan{}).variants)
                cheapest.emplace(variant, example);
        }
        if (!is_cpu_) budget_.dearest_case = gpu_variant_seconds;
        double allowance = is_cpu_ ? budget_.large_classes : unbounded;
        for (const auto& [variant, example] : cheapest) {
            if (!variants_.contains(variant) &&
                !admit(ragged_point_with(variant, example, space_, probe_), variant_stem, variant, allowance))
                fitted_.untried.push_back(UntriedHazards::of_variant(variant));
        }
    }

    void report_classes() {
        Index pairs = 0;
        Index apart = 0;
        for (const auto& key : coverage_.keys()) {
            std::vector<std::string> missing;
            for (const std::size_t first : key) {
                if (!coverage_.have_met(first, first)) {
                    missing.push_back(describe_class(coverage_.condition(first).range));
                    continue;
                }
                for (std::size_t second = 0; second < key.front(); ++second) {
                    pairs += coverage_.have_met(second, second) ? 1 : 0;
                    apart += coverage_.have_met(second, second) && !coverage_.have_met(first, second) ? 1 : 0;
                }
            }
            const std::string& name = space_.quantities[coverage_.condition(key.front()).quantity].name;
            if (!missing.empty())
                fitted_.untried.push_back(fmt::format("{} of {}", name, fmt::join(missing, ", ")));
        }
        if (apart > 0) {
            fitted_.untried.push_back(
                fmt::format("{} of {} pairs of key classes, as impossible or past the budget", apart, pairs));
        }
    }

    const EdgeSuite& suite_;
    const ShapeSpace& space_;
    bool is_cpu_;
    Budget budget_;
    KernelProbe probe_;
    ShapeSearch search_;
    /// Points that the kernel takes, the cheapest first.
    std::vector<Point> examples_;

    /// The points that will run, with the rows that the kernel takes, and what they cover.
    std::set<Point> chosen_;
    PairCoverage coverage_;
    std::set<std::string> variants_;
    FittedCases fitted_;
};

}  // namespace

FittedCases fit_edge_suite(const EdgeSuite& suite, const Kernel& kernel, const DeviceInfo& device) {
    return Fitting(suite, kernel, device).run();
}

}  // namespace nnbench
