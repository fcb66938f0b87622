#include "cases/conv/operation.hpp"

#include <array>

#include <fmt/format.h>

#include "cases/conv/parameters.hpp"
#include "cases/conv/skippable_work.hpp"
#include "references/conv/reference.hpp"

namespace nnbench {
namespace {

void set_values(Case& problem, const ConvShape& shape) {
    auto& values = problem.values;
    values["n"] = shape.n;
    values["c"] = shape.c;
    values["k"] = shape.k;
    values["groups"] = shape.groups;
    values["bias"] = shape.bias ? 1 : 0;
    for (std::size_t number = 0; number < shape.axes.size(); ++number) {
        const ConvAxis& axis = shape.axes[number];
        const auto set = [&](std::string_view stem, Index value) {
            values[fmt::format("{}_{}", stem, "dhw"[number])] = value;
        };
        set("in", axis.in);
        set("out", axis.out);
        set("filter", axis.filter);
        set("stride", axis.stride);
        set("dilation", axis.dilation);
        set("pad", axis.pad);
        set("pad_end", axis.pad_end);
    }
}

void set_tensors(Case& problem, const ConvShape& shape, int rank, ConvDirection direction) {
    const auto add = [&](std::string name, Role role, Index items, Index channels, Index ConvAxis::* extent) {
        constexpr std::array axis_words{"slice", "row", "column"};
        TensorSpec spec{.name = std::move(name),
                        .role = role,
                        .dtype = problem.dtype,
                        .shape = {items},
                        .axes = {extent == &ConvAxis::filter ? "filter" : "sample"}};
        for (int number = 3 - rank; number < 3; ++number) {
            spec.shape.push_back(shape.axes[number].*extent);
            spec.axes.emplace_back(axis_words[number]);
        }
        const int channel_axis = shape.layout == Layout::first ? 1 : rank + 1;
        spec.shape.insert(spec.shape.begin() + channel_axis, channels);
        spec.axes.insert(spec.axes.begin() + channel_axis, "channel");
        problem.tensors.push_back(std::move(spec));
    };
    const auto add_x = [&](const char* name, Role role) { add(name, role, shape.n, shape.c, &ConvAxis::in); };
    const auto add_y = [&](const char* name, Role role) {
        add(name, role, shape.n, shape.k, &ConvAxis::out);
    };
    const auto add_w = [&](const char* name, Role role) {
        add(name, role, shape.k, shape.channels_per_group(), &ConvAxis::filter);
    };
    const auto add_bias = [&](const char* name, Role role, Index channels) {
        if (shape.bias) problem.tensors.push_back({name, role, problem.dtype, {channels}, {"channel"}});
    };
    switch (direction) {
        case ConvDirection::forward:
            add_x("x", Role::input);
            add_w("w", Role::input);
            add_bias("bias", Role::input, shape.k);
            add_y("y", Role::output);
            return;
        case ConvDirection::dgrad:
            add_y("dy", Role::input);
            add_w("w", Role::input);
            add_bias("bias", Role::input, shape.c);
            add_x("dx", Role::output);
            return;
        case ConvDirection::wgrad:
            add_x("x", Role::input);
            add_y("dy", Role::input);
            add_w("dw", Role::output);
            add_bias("dbias", Role::output, shape.k);
            return;
    }
}

}  // namespace

std::span<const Key> Convolution::keys() const {
    static constexpr std::array<Key, 10> all{{{"n", ""},
                                              {"c", ""},
                                              {"k", ""},
                                              {"size", ""},
                                              {"filter", ""},
                                              {"stride", "1"},
                                              {"pad", "0"},
                                              {"dilation", "1"},
                                              {"groups", "1"},
                                              {"bias", "0"}}};
    return all;
}

void Convolution::describe(Case& problem) const {
    ConvShape shape = read_conv_shape(problem.parameters, rank_);
    shape.layout = problem.layout;
    problem.parameters = conv_parameters(shape, rank_);
    set_values(problem, shape);
    set_tensors(problem, shape, rank_, direction_);
    const ConvTensorNames names = tensor_names(direction_);
    const Index outputs = problem.tensor(names.y).elements();
    const Index reduction = problem.tensor(names.w).elements() / shape.k;
    problem.flops = 2 * static_cast<double>(outputs) * static_cast<double>(reduction);
    problem.is_matrix_work = true;
    set_skippable_work(problem, shape);
}

Reference Convolution::reference(const Case& problem, const Tensors& inputs, Noise noise) const {
    return conv_reference(problem, inputs, noise);
}

}  // namespace nnbench
