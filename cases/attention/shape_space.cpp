#include "cases/attention/shape_space.hpp"

#include <cmath>

#include <fmt/format.h>

#include "references/attention/shape.hpp"

namespace nnbench::attention {
namespace {

/// A scale of 0 stands for the default.
enum Slot : std::size_t { dim, keys, queries, group, kv_heads, batch, causal, scale };

Parameters parameters_at(const Point& point) {
    return {{"batch", fmt::to_string(point[batch])},
            {"heads", fmt::to_string(point[kv_heads] * point[group])},
            {"kv_heads", fmt::to_string(point[kv_heads])},
            {"queries", fmt::to_string(point[queries])},
            {"keys", fmt::to_string(point[keys])},
            {"dim", fmt::to_string(point[dim])},
            {"causal", std::string(causal_names.at(static_cast<std::size_t>(point[causal])))},
            {"scale", point[scale] < 1e-6 ? "auto" : fmt::to_string(point[scale])}};
}

double cost_at(const Point& point) {
    const double rows = point[queries] * point[group];
    const double trials = 3 + std::min(point[keys] / 156 / point[dim], 8.0);
    return trials * point[batch] * point[kv_heads] *
           (1e-5 + 6e-9 * (rows + 16) * (point[keys] + 16) * (point[dim] + 8));
}

/// For the batch and the heads, which kernels put on an axis of the grid.
KeyClasses grid_classes() {
    KeyClasses classes{.coarse = classes_from({1, 2}, 5), .fine = classes_from({1, 2, 3, 4, 5, 8, 9}, 40)};
    classes.fine.push_back({65'537, 0x1p17});
    return classes;
}

ShapeSpace make_space() {
    using enum Quantity::Kind;
    ShapeSpace space;
    KeyClasses dims{.coarse = classes_from({1, 8, 33, 65}, 136),
                    .fine = classes_from({1, 2, 3, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257}, 600)};
    space.add_coordinate(dim, "dim", size, {1, 4096}, std::move(dims));
    space.add_coordinate(keys, "keys", size, {1, 0x1p24}, tiled_size_classes(256));
    space.add_coordinate(queries, "queries", size, {1, 0x1p22}, tiled_size_classes(256));
    space.add_coordinate(group, "group", size, {1, 256},
                         {classes_from({1, 2, 5}, 9), classes_from({1, 2, 3, 4, 5, 8, 9, 16, 17, 65}, 140)});
    space.add_coordinate(kv_heads, "kv_heads", size, {1, 0x1p18}, grid_classes());
    space.add_coordinate(batch, "batch", size, {1, 0x1p22}, grid_classes());
    space.add_coordinate(causal, "causal", setting, {0, 2}, each_of({0, 1, 2}));
    KeyClasses scales = each_of({0, 1, 0.01});
    scales.has_usual = true;
    space.add_coordinate(scale, "scale", real, {0, 1e3}, std::move(scales));
    space.add(
        {.name = "heads",
         .get = [](const Point& point) { return point[kv_heads] * point[group]; },
         .set = [](Point& point,
                   double value) { point[kv_heads] = std::max(1.0, std::ceil(value / point[group])); }});
    space.ties = {{queries, keys, "square", 0.25}};

    space.point_of = [](const Case& problem) {
        Point point;
        point[scale] = problem.parameters.at("scale") == "auto" ? 0 : problem.value("scale");
        std::size_t slot = dim;
        for (const char* name : {"dim", "keys", "queries", "group", "kv_heads", "batch", "causal"})
            point[slot++] = problem.value(name);
        return point;
    };
    space.parameters_of = parameters_at;
    space.cost = cost_at;
    return space;
}

}  // namespace

const ShapeSpace& shape_space() {
    static const ShapeSpace space = make_space();
    return space;
}

}  // namespace nnbench::attention
