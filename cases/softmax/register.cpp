#include <array>
#include <memory>

#include <fmt/format.h>

#include "cases/row_classes.hpp"
#include "cases/softmax/data.hpp"
#include "harness/core/registry.hpp"
#include "references/softmax/reference.hpp"

namespace nnbench {
namespace softmax {
namespace {

constexpr Range scales{1e-3, 1e3};

ShapeSpace make_space() {
    enum : std::size_t { rows, cols, scale, is_log };
    using enum Quantity::Kind;
    ShapeSpace space;
    space.add_coordinate(cols, "cols", size, any_row_size, row_length_classes());
    space.add_coordinate(rows, "rows", size, any_row_size, row_count_classes(true));
    // One of them is exact in no 16-bit format.
    space.add_coordinate(scale, "scale", real, scales, each_of({1, 0.3, 3}));
    space.smallest[scale] = 1;
    space.add_coordinate(is_log, "log", setting, {0, 1}, each_of({0, 1}));
    space.ties = {{space.find("rows"), space.find("cols")}};
    space.point_of = [](const Case& problem) {
        return Point{
            {problem.value("rows"), problem.value("cols"), problem.value("scale"), problem.value("log")}};
    };
    space.parameters_of = [](const Point& point) -> Parameters {
        return {{"rows", fmt::to_string(point[rows])},
                {"cols", fmt::to_string(point[cols])},
                {"scale", fmt::to_string(point[scale])},
                {"log", fmt::to_string(point[is_log])}};
    };
    space.cost = [](const Point& point) { return row_cost(point[rows], point[cols]); };
    return space;
}

class Softmax final : public Operation {
public:
    [[nodiscard]] std::string_view name() const override { return "softmax"; }
    [[nodiscard]] const ShapeSpace* shape_space() const override { return &space_; }

    [[nodiscard]] std::span<const Key> keys() const override {
        static constexpr std::array<Key, 4> all{{{"rows", ""}, {"cols", ""}, {"scale", "1"}, {"log", "0"}}};
        return all;
    }

    void describe(Case& problem) const override {
        ParameterReader reader(problem.parameters);
        const std::vector<Index> shape{reader.integer("rows"), reader.integer("cols")};
        problem.values = {{"rows", static_cast<double>(shape[0])},
                          {"cols", static_cast<double>(shape[1])},
                          {"scale", reader.real("scale", scales.low, scales.high)},
                          {"log", static_cast<double>(reader.integer("log", 0, 1))}};
        // The scale, the peak, the difference, the exponential, the sum, and a division or a difference.
        constexpr double flops_each = 6;
        problem.flops = flops_each * static_cast<double>(checked_product(shape));
        problem.tensors = {{"x", Role::input, problem.dtype, shape, {"row", "column"}},
                           {"y", Role::output, problem.dtype, shape, {"row", "column"}}};
    }

    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override {
        return softmax::trials(problem, promise);
    }

    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override {
        return softmax::make_inputs(problem, trial, noise);
    }

    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs,
                                      Noise noise) const override {
        return softmax::reference(problem, inputs, noise);
    }

    [[nodiscard]] Parameters random_parameters(Random& random) const override {
        Parameters parameters = random_rows(random);
        parameters["scale"] = random.pick({"1", "1", "0.125", "0.0883883", "3"});
        parameters["log"] = random.pick({"0", "1"});
        return parameters;
    }

private:
    ShapeSpace space_ = make_space();
};

}  // namespace
}  // namespace softmax

void register_cases_softmax(Registry& registry) {
    registry.operations.push_back(std::make_shared<softmax::Softmax>());
}

}  // namespace nnbench
