#include "harness/core/shape_space.hpp"

#include <algorithm>
#include <cmath>

#include "harness/core/names.hpp"

namespace nnbench {

bool Range::contains(double value) const {
    const auto is_multiple = [&](Index factor) { return static_cast<Index>(value) % factor == 0; };
    return value >= low && value <= high && (multiple_of == 0 || is_multiple(multiple_of)) &&
           (not_multiple_of == 0 || !is_multiple(not_multiple_of));
}

KeyClasses each_of(std::initializer_list<double> values) {
    std::vector<Range> classes;
    for (const double value : values) classes.push_back({value, value});
    return {classes, classes};
}

std::vector<Range> classes_from(std::initializer_list<Index> starts, Index end) {
    std::vector<Range> classes;
    for (const Index start : starts) {
        if (!classes.empty()) classes.back().high = static_cast<double>(start - 1);
        classes.push_back({static_cast<double>(start), static_cast<double>(end)});
    }
    return classes;
}

KeyClasses tiled_size_classes(Index widest_tile) {
    const auto widest = static_cast<double>(widest_tile);
    constexpr Range past_16_bits{65'537, 131'072};
    KeyClasses classes{.coarse = {{1, 1},
                                  {2, 7},
                                  {.low = 8, .high = widest, .multiple_of = 8},
                                  {.low = 9, .high = widest + 8, .not_multiple_of = 8},
                                  past_16_bits},
                       .fine = classes_from({1, 2, 3}, 3)};
    for (Index tile = 4; tile < widest_tile; tile *= 2)
        std::ranges::copy(classes_from({tile, tile + 1}, 2 * tile - 1), std::back_inserter(classes.fine));
    classes.fine.insert(classes.fine.end(),
                        {{widest, widest}, {widest + 1, 4 * widest}, {4 * widest + 1, 65'536}, past_16_bits});
    return classes;
}

std::size_t ShapeSpace::add(Quantity quantity) {
    quantities.push_back(std::move(quantity));
    return quantities.size() - 1;
}

std::size_t ShapeSpace::add_coordinate(std::size_t slot, std::string name, Quantity::Kind kind, Range limits,
                                       KeyClasses classes) {
    smallest[slot] = limits.low;
    const auto set = [=](Point& point, double value) {
        point[slot] =
            std::clamp(kind == Quantity::Kind::real ? value : std::ceil(value), limits.low, limits.high);
    };
    return add({.name = std::move(name),
                .kind = kind,
                .get = [slot](const Point& point) { return point[slot]; },
                .set = set,
                .classes = std::move(classes),
                .is_coordinate = true});
}

std::size_t ShapeSpace::find(std::string_view name) const {
    std::vector<std::string_view> names;
    names.reserve(quantities.size());
    for (const Quantity& quantity : quantities) names.emplace_back(quantity.name);
    return choose("quantity", name, names);
}

double ShapeSpace::value(const Condition& condition, const Point& point) const {
    return quantities[condition.quantity].get(point) -
           (condition.minus ? quantities[*condition.minus].get(point) : 0);
}

}  // namespace nnbench
