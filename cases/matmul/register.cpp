#include <array>
#include <memory>

#include <fmt/format.h>

#include "cases/matmul/trials.hpp"
#include "harness/core/registry.hpp"
#include "harness/core/shape_space.hpp"
#include "references/matmul/reference.hpp"
#include "references/matmul/shape.hpp"

namespace nnbench {
namespace matmul {
namespace {

/// In the order of a point's coordinates.
constexpr auto matmul_keys = std::to_array<Key>({{"m", ""},
                                                 {"n", ""},
                                                 {"k", ""},
                                                 {"batch", "1"},
                                                 {"a_order", "row"},
                                                 {"b_order", "column"},
                                                 {"bias", "0"},
                                                 {"activation", "identity"}});

ShapeSpace make_space() {
    enum : std::size_t { m, n, k, batch, a_order, b_order, bias, activation };
    using enum Quantity::Kind;
    constexpr Range any_size{1, 0x1p26};
    KeyClasses batches{
        .coarse = classes_from({1, 2}, 9), .fine = classes_from({1, 2, 3, 4, 17}, 300), .has_usual = true};
    batches.coarse.push_back({65'537, 0x1p17});
    batches.fine.push_back({65'537, 0x1p17});
    KeyClasses lines = tiled_size_classes(256);
    // Past 65535 workgroups of 16 and of 64.
    lines.fine.insert(lines.fine.end(), {{0x1p20 + 1, 0x1p21}, {0x1p22 + 1, 0x1p23}});
    KeyClasses activations = each_of({0, 1, 2, 3, 4});
    activations.has_usual = true;

    ShapeSpace space;
    space.tiled_reduction = space.add_coordinate(k, "k", size, any_size, tiled_size_classes(256));
    space.add_coordinate(n, "n", size, any_size, lines);
    space.add_coordinate(m, "m", size, any_size, lines);
    space.add_coordinate(batch, "batch", size, any_size, batches);
    space.add_coordinate(a_order, "a_order", setting, {0, 1}, each_of({0, 1}));
    space.add_coordinate(b_order, "b_order", setting, {0, 1}, each_of({1, 0}));
    space.add_coordinate(bias, "bias", setting, {0, 1}, each_of({0, 1}));
    space.add_coordinate(activation, "activation", setting, {0, 4}, activations);
    space.smallest[b_order] = static_cast<double>(Order::column);
    space.ties = {{space.find("m"), space.find("n")},
                  {space.find("n"), space.find("k")},
                  {space.find("m"), space.find("k")}};
    space.point_of = [](const Case& problem) {
        Point point;
        for (std::size_t slot = 0; slot < matmul_keys.size(); ++slot)
            point[slot] = problem.value(matmul_keys.at(slot).name);
        return point;
    };
    space.parameters_of = [](const Point& point) -> Parameters {
        const auto name = [&](const auto& names, std::size_t slot) {
            return std::string(names.at(static_cast<std::size_t>(point[slot])));
        };
        return {{"m", fmt::to_string(point[m])},         {"n", fmt::to_string(point[n])},
                {"k", fmt::to_string(point[k])},         {"batch", fmt::to_string(point[batch])},
                {"a_order", name(order_names, a_order)}, {"b_order", name(order_names, b_order)},
                {"bias", fmt::to_string(point[bias])},   {"activation", name(activation_names, activation)}};
    };
    space.cost = [](const Point& point) {
        const double elements = point[m] * point[n] + (point[m] + point[n]) * point[k];
        return point[batch] * (3e-7 * elements + 3e-8 * point[m] * point[n] * point[k]);
    };
    return space;
}

TensorSpec factor_spec(const char* name, DType dtype, Index batch, const Operand& operand, const char* line) {
    if (operand.is_k_major)
        return {name, Role::input, dtype, {batch, operand.lines, operand.terms}, {"batch", line, "term"}};
    return {name, Role::input, dtype, {batch, operand.terms, operand.lines}, {"batch", "term", line}};
}

class Matmul final : public Operation {
public:
    [[nodiscard]] std::string_view name() const override { return "matmul"; }
    [[nodiscard]] std::span<const Key> keys() const override { return matmul_keys; }
    [[nodiscard]] std::vector<std::string> optional_tensors() const override { return {"bias"}; }

    void describe(Case& problem) const override {
        ParameterReader reader(problem.parameters);
        for (const char* key : {"m", "n", "k", "batch"})
            problem.values[key] = static_cast<double>(reader.integer(key));
        for (const char* key : {"a_order", "b_order"})
            problem.values[key] = static_cast<double>(reader.choice(key, order_names));
        problem.values["bias"] = static_cast<double>(reader.integer("bias", 0, 1));
        problem.values["activation"] = static_cast<double>(reader.choice("activation", activation_names));

        const Shape shape = Shape::of(problem);
        problem.tensors = {factor_spec("a", problem.dtype, shape.batch, shape.a(), "row"),
                           factor_spec("b", problem.dtype, shape.batch, shape.b(), "column")};
        if (shape.bias)
            problem.tensors.push_back({"bias", Role::input, problem.dtype, {shape.n}, {"column"}});
        problem.tensors.push_back(
            {"c", Role::output, problem.dtype, {shape.batch, shape.m, shape.n}, {"batch", "row", "column"}});
        problem.flops =
            2 * static_cast<double>(problem.tensor("c").elements()) * static_cast<double>(shape.k);
        problem.is_matrix_work = true;
    }

    [[nodiscard]] std::vector<Trial> trials(const Case& problem, const Promise& promise) const override {
        return matmul::trials(problem, promise);
    }

    [[nodiscard]] Tensors make_inputs(const Case& problem, const Trial& trial, Noise noise) const override {
        return matmul::make_inputs(problem, trial, noise);
    }

    [[nodiscard]] Reference reference(const Case& problem, const Tensors& inputs,
                                      Noise noise) const override {
        return matmul::reference(problem, inputs, noise, is_sampled(problem));
    }

    [[nodiscard]] Parameters random_parameters(Random& random) const override {
        const auto size = [&](Index limit) {
            return std::to_string(random.chance(0.5) ? 8 * random.edgy_size(limit / 8)
                                                     : random.edgy_size(limit));
        };
        return {{"m", size(300)},
                {"n", size(300)},
                {"k", size(random.chance(0.2) ? 2100 : 300)},
                {"batch", random.pick({"1", "1", "1", "2", "3", "5"})},
                {"a_order", random.pick({"row", "row", "column"})},
                {"b_order", random.pick({"row", "column"})},
                {"bias", random.pick({"0", "1"})},
                {"activation",
                 random.chance(0.5) ? "identity" : std::string(activation_names.at(random.integer(1, 4)))}};
    }

    [[nodiscard]] const ShapeSpace* shape_space() const override {
        static const ShapeSpace space = make_space();
        return &space;
    }
};

}  // namespace
}  // namespace matmul

void register_cases_matmul(Registry& registry) {
    registry.operations.push_back(std::make_shared<matmul::Matmul>());
}

}  // namespace nnbench
