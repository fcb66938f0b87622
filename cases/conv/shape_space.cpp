#include "harness/core/shape_space.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "cases/conv/operation.hpp"
#include "cases/conv/parameters.hpp"

namespace nnbench {
namespace {

/// The slots of a point. The axes follow, each with the slots of AxisSlots.
struct Slot {
    static constexpr std::size_t n = 0, groups = 1, channels = 2, filters = 3, bias = 4;
};

struct AxisSlots {
    explicit AxisSlots(std::size_t axis) : in(Slot::bias + 1 + 6 * axis) {}

    std::size_t in;
    std::size_t filter = in + 1;
    std::size_t stride = in + 2;
    std::size_t dilation = in + 3;
    std::size_t pad = in + 4;
    std::size_t extra_pad = in + 5;  ///< How much wider the pad at the end is.

    /// How far the filter can slide.
    [[nodiscard]] double travel(const Point& point) const {
        return point[in] + 2 * point[pad] + point[extra_pad] - point[dilation] * (point[filter] - 1) - 1;
    }
    [[nodiscard]] double out(const Point& point) const {
        return std::floor(travel(point) / point[stride]) + 1;
    }
    /// The inputs past the last place of the filter.
    [[nodiscard]] double leftover(const Point& point) const {
        return travel(point) - (out(point) - 1) * point[stride];
    }

    [[nodiscard]] bool reads_only_padding(const Point& point) const {
        for (Index tap = 0; tap < static_cast<Index>(point[filter]); ++tap) {
            const double offset = static_cast<double>(tap) * point[dilation] - point[pad];
            const double first = std::max(0.0, std::ceil(-offset / point[stride]));
            if (first < out(point) && first * point[stride] + offset < point[in]) return false;
        }
        return true;
    }
};

Point conv_point(const Case& problem) {
    const ConvShape shape = ConvShape::of(problem);
    std::vector<Index> values{shape.n, shape.groups, shape.channels_per_group(), shape.filters_per_group(),
                              shape.bias ? 1 : 0};
    for (const ConvAxis& axis : shape.axes)
        values.insert(values.end(),
                      {axis.in, axis.filter, axis.stride, axis.dilation, axis.pad, axis.pad_end - axis.pad});
    Point point;
    std::ranges::copy(values, point.coordinates.begin());
    return point;
}

ConvShape shape_at(const Point& point) {
    const auto at = [&](std::size_t slot) { return static_cast<Index>(point[slot]); };
    ConvShape shape{.n = at(Slot::n),
                    .c = at(Slot::groups) * at(Slot::channels),
                    .k = at(Slot::groups) * at(Slot::filters),
                    .groups = at(Slot::groups),
                    .bias = at(Slot::bias) != 0};
    for (std::size_t axis = 0; axis < shape.axes.size(); ++axis) {
        const AxisSlots slots(axis);
        shape.axes[axis] = {.in = at(slots.in),
                            .filter = at(slots.filter),
                            .stride = at(slots.stride),
                            .dilation = at(slots.dilation),
                            .pad = at(slots.pad),
                            .pad_end = at(slots.pad) + at(slots.extra_pad)};
    }
    return shape;
}

void mend_axes(Point& point) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const AxisSlots slots(axis);
        point[slots.extra_pad] = std::max(point[slots.extra_pad], -point[slots.pad]) + 0.0;
        point[slots.in] = std::max({1.0, point[slots.in], point[slots.in] - slots.travel(point)});
    }
}

double taps_at(const Point& point) {
    return point[AxisSlots(0).filter] * point[AxisSlots(1).filter] * point[AxisSlots(2).filter];
}

double positions_at(const Point& point) {
    return AxisSlots(0).out(point) * AxisSlots(1).out(point) * AxisSlots(2).out(point);
}

double conv_cost(const Point& point, ConvDirection direction) {
    double inputs = point[Slot::n] * point[Slot::groups] * point[Slot::channels];
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (AxisSlots(axis).reads_only_padding(point)) return unbounded;
        inputs *= point[AxisSlots(axis).in];
    }
    const double filters = point[Slot::groups] * point[Slot::filters];
    const double reduction = point[Slot::channels] * taps_at(point);
    const double outputs = point[Slot::n] * positions_at(point) * filters;
    // dgrad tries each tap at every input, also where the stride leaves it no product.
    const double tries = direction == ConvDirection::dgrad ? inputs * taps_at(point) : 0;
    return 1.5e-8 * std::max(outputs * reduction, tries) + 2.5e-7 * (inputs + filters * reduction + outputs);
}

void add_axis(ShapeSpace& space, std::size_t axis) {
    using enum Quantity::Kind;
    constexpr double most = 4096;
    const AxisSlots slots(axis);
    const auto name = [&](std::string_view stem) { return fmt::format("{}_{}", stem, "dhw"[axis]); };
    const auto with_usual = [](std::vector<Range> coarse, std::vector<Range> fine) {
        return KeyClasses{std::move(coarse), std::move(fine), true};
    };
    const std::size_t filter = space.add_coordinate(
        slots.filter, name("filter"), setting, {1, most},
        with_usual({{3, 3}, {1, 1}, {2, 2}, {4, 7}, {8, 40}},
                   {{3, 3}, {1, 1}, {2, 2}, {5, 5}, {4, 4}, {6, 7}, {8, 16}, {17, 40}, {41, 300}}));
    if (axis == 2) {
        std::vector<Range>& classes = space.quantities[filter].classes.fine;
        classes.insert(classes.end(), {{301, 1024}, {1025, 1100}});
    }
    const std::size_t stride =
        space.add_coordinate(slots.stride, name("stride"), setting, {1, most},
                             with_usual(classes_from({1, 2, 3}, 9), classes_from({1, 2, 3, 4, 5}, 17)));
    const std::size_t dilation =
        space.add_coordinate(slots.dilation, name("dilation"), setting, {1, most},
                             with_usual(classes_from({1, 2}, 5), classes_from({1, 2, 3, 5}, 40)));
    const std::size_t pad = space.add_coordinate(
        slots.pad, name("pad"), setting, {0, most},
        with_usual(classes_from({0, 1, 2, 7}, 20), classes_from({0, 1, 2, 3, 4, 7, 17}, 260)));
    const std::vector<Range> uneven{{0, 0}, {1, 3}, {-3, -1}};
    const std::size_t extra_pad = space.add_coordinate(slots.extra_pad, name("extra_pad"), setting,
                                                       {-most, most}, with_usual(uneven, uneven));
    space.smallest[slots.extra_pad] = 0;
    space.quantities[extra_pad].set = [slots](Point& point, double value) {
        point[slots.extra_pad] = std::clamp(std::ceil(value), -most, +most);
        point[slots.pad] = std::max(point[slots.pad], -point[slots.extra_pad]);
    };

    space.add_coordinate(slots.in, name("in"), size, {1, 0x1p26});
    const std::size_t out =
        space.add({.name = name("out"),
                   .get = [slots](const Point& point) { return slots.out(point); },
                   .set =
                       [slots](Point& point, double value) {
                           point[slots.in] += (std::ceil(value) - slots.out(point)) * point[slots.stride];
                       },
                   .classes = tiled_size_classes(std::array{8, 16, 64}.at(axis))});
    space.add({.name = name("leftover"),
               .kind = setting,
               .get = [slots](const Point& point) { return slots.leftover(point); },
               .set =
                   [slots](Point& point, double value) {
                       point[slots.in] +=
                           std::min(std::ceil(value), point[slots.stride] - 1) - slots.leftover(point);
                   },
               .classes = {.fine = classes_from({0, 1}, 3)}});
    space.quantities[dilation].needs = {filter, {.low = 2}};
    space.quantities[stride].needs = {out, {.low = 2}};

    const auto span = [slots](const Point& point) {
        return point[slots.dilation] * (point[slots.filter] - 1);
    };
    const std::size_t same_pad =
        space.add({.name = name("same_pad"), .kind = setting, .get = [span](const Point& point) {
                       return std::floor(span(point) / 2);
                   }});
    const std::size_t full_pad = space.add({.name = name("full_pad"), .kind = setting, .get = span});
    space.ties.insert(
        space.ties.end(),
        {{pad, same_pad, "same", 0.25}, {pad, full_pad, "full", 0.08}, {stride, filter, "patch", 0.05}});
}

void add_channels(ShapeSpace& space, ConvDirection direction) {
    using enum Quantity::Kind;
    constexpr Range sizes{1, 0x1p26};
    constexpr Range past_16_bits{65'537, 131'072};
    const auto counts = [&](std::initializer_list<Index> starts, bool has_usual) {
        KeyClasses classes{{{1, 1}, {2, 7}, {8, 70}, past_16_bits}, classes_from(starts, 1100), has_usual};
        classes.fine.push_back(past_16_bits);
        return classes;
    };
    space.add_coordinate(Slot::bias, "bias", setting, {0, 1}, each_of({0, 1}));
    space.add_coordinate(Slot::groups, "groups", size, sizes,
                         counts({1, 2, 3, 4, 5, 8, 9, 32, 33, 131}, true));
    const std::size_t channels =
        space.add_coordinate(Slot::channels, "group_channels", size, sizes, tiled_size_classes(256));
    const std::size_t filters =
        space.add_coordinate(Slot::filters, "group_filters", size, sizes, tiled_size_classes(256));
    space.add_coordinate(Slot::n, "n", size, sizes, counts({1, 2, 3, 4, 8, 9, 32, 131}, false));
    space.ties.push_back({filters, channels, "channels", 0.05});

    const auto add_product = [&](const char* name, std::size_t slot, double (*factor)(const Point&)) {
        space.add(
            {.name = name,
             .get = [=](const Point& point) { return point[slot] * factor(point); },
             .set = [=](Point& point,
                        double value) { point[slot] = std::max(1.0, std::ceil(value / factor(point))); }});
    };
    add_product("c", Slot::groups, [](const Point& point) { return point[Slot::channels]; });
    add_product("k", Slot::groups, [](const Point& point) { return point[Slot::filters]; });
    add_product("reduction", direction == ConvDirection::dgrad ? Slot::filters : Slot::channels, taps_at);
    add_product("pixels", Slot::n, positions_at);
    // More than 65535 tiles of up to 64 pixels.
    space.quantities[space.find("pixels")].classes.fine = {{0x1p22 + 1, 0x1p22 + 0x1p20}};
}

ShapeSpace conv_space(int rank, ConvDirection direction) {
    ShapeSpace space{
        .point_of = conv_point,
        .parameters_of = [rank](const Point& point) { return conv_parameters(shape_at(point), rank); },
        .mend = mend_axes,
        .cost = [direction](const Point& point) { return conv_cost(point, direction); }};
    const AxisSlots depth(0);
    for (const std::size_t slot : {depth.in, depth.filter, depth.stride, depth.dilation})
        space.smallest[slot] = 1;
    for (int axis = 3 - rank; axis < 3; ++axis) add_axis(space, axis);
    add_channels(space, direction);
    // wgrad sums over the pixels, and kernels split that sum.
    if (direction != ConvDirection::wgrad) space.tiled_reduction = space.find("reduction");
    for (const std::string_view stem : {"filter", "stride", "dilation", "pad", "extra_pad", "in", "out"}) {
        const auto along = [&](char axis) { return space.find(fmt::format("{}_{}", stem, axis)); };
        const bool is_size = stem == "in" || stem == "out";
        space.ties.push_back({along('h'), along('w'), is_size ? "square" : "plane", is_size ? 0.1 : 0.5});
        if (rank == 3)
            space.ties.push_back(
                {along('d'), along('h'), is_size ? "square" : "plane", is_size ? 0.05 : 0.3});
    }
    return space;
}

}  // namespace

const ShapeSpace* Convolution::shape_space() const {
    static const std::vector<ShapeSpace> spaces = [] {
        std::vector<ShapeSpace> all;
        for (const ConvDirection direction : all_conv_directions)
            all.insert(all.end(), {conv_space(2, direction), conv_space(3, direction)});
        return all;
    }();
    return &spaces.at(2 * std::to_underlying(direction_) + rank_ - 2);
}

}  // namespace nnbench
