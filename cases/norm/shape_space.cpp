#include "cases/norm/shape_space.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

namespace nnbench::norm {
namespace {

constexpr Range any_size{1, 0x1p26};

void add_eps(ShapeSpace& space, std::size_t slot) {
    space.add_coordinate(slot, "eps", Quantity::Kind::real, {1e-16, 1e3}, each_of({1e-6, 1e-5, 1e-12, 0.01}));
    space.smallest[slot] = 1e-6;
}

/// For rows, samples and groups, of which a workgroup takes one or a few. The last classes pass 65535
/// workgroups of 1, 16 and 64.
KeyClasses count_classes(bool reaches_millions) {
    KeyClasses classes{.coarse = classes_from({1, 2, 8}, 300),
                       .fine = classes_from({1, 2, 3, 4, 5, 8, 9, 32, 33, 256}, 4096)};
    classes.coarse.push_back({65'537, 0x1p17});
    classes.fine.push_back({65'537, 0x1p17});
    if (reaches_millions)
        classes.fine.insert(classes.fine.end(), {{0x1p20 + 1, 0x1p21}, {0x1p22 + 1, 0x1p23}});
    return classes;
}

double norm_cost(double groups, double group_size) {
    return 3.5e-7 * groups * (group_size + 1);
}

/// Lengths with this product, as even as its factors allow.
std::string spell_axes(Index positions, Index axes) {
    std::vector<Index> lengths;
    for (; axes > 1; --axes) {
        auto length =
            static_cast<Index>(std::pow(static_cast<double>(positions) + 0.5, 1 / static_cast<double>(axes)));
        while (positions % length != 0) --length;
        lengths.push_back(length);
        positions /= length;
    }
    lengths.push_back(positions);
    return fmt::to_string(fmt::join(lengths, "x"));
}

ShapeSpace make_layer_space() {
    enum : std::size_t { rows, cols, eps };
    ShapeSpace space;
    KeyClasses widths = tiled_size_classes(8192);
    widths.coarse = tiled_size_classes(1024).coarse;
    space.add_coordinate(cols, "cols", Quantity::Kind::size, any_size, widths);
    space.add_coordinate(rows, "rows", Quantity::Kind::size, any_size, count_classes(true));
    add_eps(space, eps);
    space.ties = {{space.find("rows"), space.find("cols")}};
    space.point_of = [](const Case& problem) {
        return Point{{problem.value("rows"), problem.value("cols"), problem.value("eps")}};
    };
    space.parameters_of = [](const Point& point) -> Parameters {
        return {{"rows", fmt::to_string(point[rows])},
                {"cols", fmt::to_string(point[cols])},
                {"eps", fmt::to_string(point[eps])}};
    };
    space.cost = [](const Point& point) { return norm_cost(point[rows], point[cols]); };
    return space;
}

ShapeSpace make_group_space() {
    enum : std::size_t { samples, groups, channels, spatial, axes, eps };
    using enum Quantity::Kind;
    ShapeSpace space;
    space.add_coordinate(channels, "group_channels", size, any_size, tiled_size_classes(128));
    space.add_coordinate(groups, "groups", size, any_size, count_classes(false));
    space.add_coordinate(spatial, "spatial", size, any_size, tiled_size_classes(1024));
    space.add_coordinate(samples, "n", size, any_size, count_classes(true));
    space.add_coordinate(axes, "axes", setting, {1, 3}, each_of({2, 1, 3}));
    add_eps(space, eps);
    const auto add_product = [&](const char* name, std::size_t slot, std::size_t factor) {
        space.add(
            {.name = name,
             .get = [=](const Point& point) { return point[slot] * point[factor]; },
             .set = [=](Point& point,
                        double value) { point[slot] = std::max(1.0, std::ceil(value / point[factor])); }});
    };
    add_product("c", channels, groups);
    add_product("group_size", spatial, channels);
    add_product("total_groups", samples, groups);
    space.point_of = [](const Case& problem) {
        return Point{{problem.value("n"), problem.value("groups"),
                      problem.value("c") / problem.value("groups"), problem.value("spatial"),
                      static_cast<double>(problem.tensor("x").shape.size() - 2), problem.value("eps")}};
    };
    space.parameters_of = [](const Point& point) -> Parameters {
        return {{"n", fmt::to_string(point[samples])},
                {"c", fmt::to_string(point[groups] * point[channels])},
                {"size", spell_axes(static_cast<Index>(point[spatial]), static_cast<Index>(point[axes]))},
                {"groups", fmt::to_string(point[groups])},
                {"eps", fmt::to_string(point[eps])}};
    };
    space.cost = [](const Point& point) {
        return norm_cost(point[samples] * point[groups], point[channels] * point[spatial]);
    };
    return space;
}

}  // namespace

const ShapeSpace& layer_space() {
    static const ShapeSpace space = make_layer_space();
    return space;
}

const ShapeSpace& group_space() {
    static const ShapeSpace space = make_group_space();
    return space;
}

}  // namespace nnbench::norm
