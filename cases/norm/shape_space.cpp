#include "cases/norm/shape_space.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "cases/row_classes.hpp"

namespace nnbench::norm {
namespace {

void add_eps(ShapeSpace& space, std::size_t slot) {
    space.add_coordinate(slot, "eps", Quantity::Kind::real, {1e-16, 1e3}, each_of({1e-6, 1e-5, 1e-12, 0.01}));
    space.smallest[slot] = 1e-6;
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

/// The keys that only some of the operations have, as coordinates after all the others.
void add_choices(ShapeSpace& space, std::span<const Choice> choices) {
    constexpr std::size_t first_slot = 8;
    for (std::size_t slot = first_slot; const Choice& choice : choices) {
        const auto count = static_cast<double>(choice.names.size());
        space.add_coordinate(slot++, std::string(choice.key), Quantity::Kind::setting, {0, count - 1},
                             count == 2 ? each_of({0, 1}) : each_of({0, 1, 2}));
    }
    const std::vector<Choice> kept(choices.begin(), choices.end());
    space.point_of = [kept, others = space.point_of](const Case& problem) {
        Point point = others(problem);
        for (std::size_t slot = first_slot; const Choice& choice : kept)
            point[slot++] = problem.value(choice.key);
        return point;
    };
    space.parameters_of = [kept, others = space.parameters_of](const Point& point) {
        Parameters parameters = others(point);
        for (std::size_t slot = first_slot; const Choice& choice : kept)
            parameters.emplace(choice.key, choice.names[static_cast<std::size_t>(point[slot++])]);
        return parameters;
    };
}

}  // namespace

ShapeSpace layer_space(std::span<const Choice> choices) {
    enum : std::size_t { rows, cols, eps };
    ShapeSpace space;
    space.add_coordinate(cols, "cols", Quantity::Kind::size, any_row_size, row_length_classes());
    space.add_coordinate(rows, "rows", Quantity::Kind::size, any_row_size, row_count_classes(true));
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
    space.cost = [](const Point& point) { return row_cost(point[rows], point[cols]); };
    add_choices(space, choices);
    return space;
}

ShapeSpace group_space(std::span<const Choice> choices) {
    enum : std::size_t { samples, groups, channels, spatial, axes, eps };
    using enum Quantity::Kind;
    ShapeSpace space;
    space.add_coordinate(channels, "group_channels", size, any_row_size, tiled_size_classes(128));
    space.add_coordinate(groups, "groups", size, any_row_size, row_count_classes(false));
    space.add_coordinate(spatial, "spatial", size, any_row_size, tiled_size_classes(1024));
    space.add_coordinate(samples, "n", size, any_row_size, row_count_classes(true));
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
        return row_cost(point[samples] * point[groups], point[channels] * point[spatial]);
    };
    add_choices(space, choices);
    return space;
}

}  // namespace nnbench::norm
