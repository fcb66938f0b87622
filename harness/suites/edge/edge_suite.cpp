#include "harness/suites/edge/edge_suite.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/suites/case_lists.hpp"
#include "harness/suites/sweep.hpp"

namespace nnbench {
namespace {

ShapeSpace with_formats(const Operation& operation, const std::vector<DType>& dtypes) {
    std::vector<Range> sizes;
    sizes.reserve(dtypes.size());
    for (const DType dtype : dtypes)
        sizes.push_back({static_cast<double>(size_of(dtype)), static_cast<double>(size_of(dtype))});
    ShapeSpace space = *operation.shape_space();
    space.add({.name = "element_bytes",
               .kind = Quantity::Kind::setting,
               .get = [](const Point& point) { return static_cast<double>(size_of(point.dtype)); },
               .set =
                   [dtypes](Point& point, double bytes) {
                       const auto found = std::ranges::find_if(
                           dtypes, [&](DType dtype) { return static_cast<double>(size_of(dtype)) >= bytes; });
                       point.dtype = found == dtypes.end() ? dtypes.back() : *found;
                   },
               .classes = {sizes, sizes}});
    if (!operation.has_layouts()) return space;
    space.smallest.layout = Layout::last;
    space.add(
        {.name = "layout_last",
         .kind = Quantity::Kind::setting,
         .get = [](const Point& point) { return point.layout == Layout::last ? 1.0 : 0.0; },
         .set = [](Point& point, double last) { point.layout = last > 0 ? Layout::last : Layout::first; },
         .classes = each_of({1, 0})});
    return space;
}

}  // namespace

EdgeSuite::EdgeSuite(const Operation& operation, const Registry& registry, Resolution resolution,
                     std::uint64_t seed, DType featured)
    : operation_(operation),
      resolution_(resolution),
      noise_(Noise(seed).stream("edge").stream(operation.name())),
      space_(with_formats(operation, dtypes_featuring(featured))),
      coverage_(space_, resolution) {
    read_suites(registry, featured);
    for (const EdgeRow& row : rows_) {
        for (const Point& point : row.points) coverage_.add(point);
    }
    ShapeSearch search(space_, [](const Point&) { return 0; }, {}, noise_.stream("search"));
    const auto admit = [&](const Point& point, double& allowance) {
        allowance -= space_.cost(point) + case_overhead_seconds;
        array_.push_back(point);
        return true;
    };
    CoveringArray array(search, {&space_.smallest, 1}, coverage_, budget(), admit, noise_.stream("array"));
    array.build({}, nullptr);
    coverage_ = array.coverage();
}

void EdgeSuite::read_suites(const Registry& registry, DType featured) {
    // Users' kernels must not change the suite that every kernel gets.
    const Registry without_kernels;
    const SweptDTypes swept(std::nullopt, without_kernels);
    for (const std::string_view suite : {"edge", "smoke", "standard", "headline", "networks"}) {
        if (!std::ranges::contains(suite_names(), suite)) continue;
        for (CaseRequest& request : read_suite(suite, registry).requests) {
            const auto is_own = [&](auto name) { return std::string_view(name) == operation_.name(); };
            if (std::ranges::none_of(std::views::split(request.cells["op"], '|'), is_own)) continue;
            std::vector<SelectedCase> cases;
            Sweep(request, swept, registry).expand(cases);
            std::vector<Point>& points = suite == "edge" ? rows_.emplace_back().points : realistic_;
            for (const auto& [problem, origin] : cases) {
                if (problem.operation != &operation_) continue;
                Point& point = points.emplace_back(point_of(problem));
                if (size_of(point.dtype) == size_of(featured) &&
                    std::ranges::contains(default_dtypes, point.dtype))
                    point.dtype = featured;
            }
            if (suite != "edge") continue;
            EdgeRow& row = rows_.back();
            row.name = request.cells["name"];
            row.hazard_text = request.cells[std::string(hazard_column)];
            try {
                row.hazard = parse_hazard(row.hazard_text, space_);
            } catch (const RequestError& error) {
                throw RequestError(fmt::format("{}: {}", request.origin, error.what()));
            }
        }
    }
}

Budget EdgeSuite::budget() const {
    if (resolution_ == Resolution::coarse) {
        return {.ordinary_case = 0.015,
                .dearest_case = 2,
                .ordinary_pairs = 0.7,
                .large_classes = 1,
                .large_pairs = 0.25};
    }
    return {.ordinary_case = 0.03,
            .dearest_case = 40,
            .ordinary_pairs = 30,
            .large_classes = 25,
            .large_pairs = 20};
}

Point EdgeSuite::point_of(const Case& problem) const {
    Point point = space_.point_of(problem);
    point.dtype = problem.dtype;
    point.layout = problem.layout;
    return point;
}

Conditions EdgeSuite::format_of(const Point& point) const {
    Conditions format;
    for (std::size_t added = operation_.shape_space()->quantities.size(); added < space_.quantities.size();
         ++added) {
        const double value = space_.quantities[added].get(point);
        format.push_back({added, {value, value}});
    }
    return format;
}

std::optional<Case> EdgeSuite::case_at(const Point& point) const {
    try {
        return make_case(operation_, space_.parameters_of(point), point.dtype, point.layout);
    } catch (const RequestError&) {
        return std::nullopt;
    }
}

}  // namespace nnbench
