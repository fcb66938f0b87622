#include "cases/mlp/shape_space.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "references/mlp/network.hpp"

namespace nnbench::mlp {
namespace {

/// A key's slot in a point is its position here.
constexpr std::array slot_keys{"hidden", "activation", "last",    "bias",  "weights",
                               "width",  "inputs",     "outputs", "batch", "align"};

Parameters parameters_at(const Point& point) {
    Parameters parameters;
    for (std::size_t slot = 0; slot < slot_keys.size(); ++slot) {
        const std::string_view key = slot_keys[slot];
        const auto value = static_cast<std::size_t>(point[slot]);
        parameters[std::string(key)] = key == "activation" || key == "last"
                                           ? std::string(activation_names.at(value))
                                       : key == "weights" ? std::string(weight_orders.at(value))
                                                          : fmt::to_string(value);
    }
    return parameters;
}

ShapeSpace make_space(bool is_training) {
    enum : std::size_t { hidden, activation, last, bias, weights, width, inputs, outputs, batch, align };
    using enum Quantity::Kind;
    ShapeSpace space;
    const auto add = [&](std::size_t slot, Quantity::Kind kind, Range limits, KeyClasses classes) {
        space.add_coordinate(slot, slot_keys.at(slot), kind, limits, std::move(classes));
    };
    add(hidden, setting, {0, 64},
        {classes_from({0, 1, 2, 4}, 9), classes_from({0, 1, 2, 3, 4, 5, 9, 17}, 24)});
    for (const std::size_t slot : {activation, last}) add(slot, setting, {0, 4}, each_of({0, 1, 2, 3, 4}));
    for (const std::size_t slot : {bias, weights}) add(slot, setting, {0, 1}, each_of({0, 1}));
    for (const std::size_t slot : {width, inputs, outputs})
        add(slot, size, {1, 0x1p20}, tiled_size_classes(slot == width ? 256 : 128));
    KeyClasses batches = tiled_size_classes(256);
    // Past 65535 workgroups of 16 samples, and of 64.
    batches.fine.insert(batches.fine.end(), {{0x1p20 + 1, 0x1p21}, {0x1p22 + 1, 0x1p23}});
    add(batch, size, {1, 0x1p26}, batches);
    KeyClasses alignments = each_of({0, 1});
    alignments.has_usual = true;
    add(align, setting, {0, 1}, alignments);
    for (const std::size_t slot : {width, activation}) space.quantities[slot].needs = {hidden, {.low = 1}};
    space.ties = {{inputs, width, "inputs", 0.05},
                  {outputs, width, "outputs", 0.05},
                  {outputs, inputs},
                  {last, activation}};

    space.point_of = [](const Case& problem) {
        Point point;
        for (std::size_t slot = 0; slot < slot_keys.size(); ++slot)
            point[slot] = problem.value(slot_keys[slot]);
        return point;
    };
    space.parameters_of = parameters_at;
    space.cost = [is_training](const Point& point) {
        const double units = point[hidden] * point[width] + point[outputs];
        const double weight_count =
            point[hidden] == 0
                ? point[inputs] * point[outputs]
                : point[width] * (point[inputs] + (point[hidden] - 1) * point[width] + point[outputs]);
        return (is_training ? 3 : 1) *
               (point[batch] * (3e-8 * weight_count + 4e-7 * (units + point[inputs])) + 6e-7 * weight_count);
    };
    return space;
}

}  // namespace

const ShapeSpace& shape_space(bool is_training) {
    static const std::array spaces{make_space(false), make_space(true)};
    return spaces.at(is_training ? 1 : 0);
}

}  // namespace nnbench::mlp
