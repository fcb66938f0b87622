#include "cases/optim/shape_space.hpp"

#include <map>

#include <fmt/format.h>

namespace nnbench::optim {
namespace {

ShapeSpace make_space(Rule rule) {
    ShapeSpace space;
    std::vector<std::string> keys;
    const auto add = [&](const char* key, Quantity::Kind kind, Range limits, const KeyClasses& classes) {
        space.add_coordinate(keys.size(), key, kind, limits, classes);
        space.smallest[keys.size()] = classes.fine.front().low;
        keys.emplace_back(key);
    };
    const auto add_real = [&](const char* key, Range limits, std::initializer_list<double> values) {
        add(key, Quantity::Kind::real, limits, each_of(values));
    };
    KeyClasses counts = tiled_size_classes(4096);
    // Past 65535 workgroups of 16, 64 and 256 elements. The last is also past what f32 counts exactly.
    counts.fine.insert(counts.fine.end(), {{0x1p20 + 1, 0x1p21}, {0x1p22 + 1, 0x1p23}, {0x1p24 + 1, 0x1p25}});
    add("count", Quantity::Kind::size, {1, 0x1p26}, counts);
    add_real("lr", {0, 10}, {0.001, 0.1, 1e-5, 1});
    add_real("decay", {0, 10}, {0, 0.01, 0.1});
    add_real("grad_scale", {1e-12, 1e6}, {1, 0x1p-16, 0.3, 4});
    if (rule != Rule::sgd) {
        add_real("beta1", {0, max_beta}, {0.9, 0, 0.5, 0.99});
        add_real("beta2", {0, max_beta}, {0.999, 0, 0.95, 0.9999});
    }
    if (rule == Rule::adam) {
        add_real("eps", {1e-30, 1}, {1e-8, 1e-15, 0.001});
        const std::vector<Range> steps{
            {1, 1}, {2, 2}, {3, 100}, {1000, 5000}, {65'537, 131'072}, {0x1p24 + 1, 0x1p25}};
        add("step", Quantity::Kind::setting, {1, max_step}, {steps, steps});
    }

    space.point_of = [keys](const Case& problem) {
        Point point;
        for (std::size_t slot = 0; slot < keys.size(); ++slot) point[slot] = problem.value(keys[slot]);
        return point;
    };
    space.parameters_of = [keys](const Point& point) {
        Parameters parameters;
        for (std::size_t slot = 0; slot < keys.size(); ++slot)
            parameters[keys[slot]] = fmt::to_string(point[slot]);
        return parameters;
    };
    space.cost = [](const Point& point) { return 8e-7 * point[0]; };
    return space;
}

}  // namespace

const ShapeSpace& shape_space(Rule rule) {
    static const std::map<Rule, ShapeSpace> spaces{{Rule::sgd, make_space(Rule::sgd)},
                                                   {Rule::adam, make_space(Rule::adam)},
                                                   {Rule::lion, make_space(Rule::lion)}};
    return spaces.at(rule);
}

}  // namespace nnbench::optim
