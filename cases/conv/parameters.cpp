#include "cases/conv/parameters.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "harness/core/error.hpp"

namespace nnbench {
namespace {

/// The text of `key` for each axis.
std::vector<std::string> per_axis(Parameters& parameters, const std::string& key, int rank) {
    std::vector<std::string> parts = ParameterReader(parameters).axes(key);
    if (parts.size() == 1) parts.resize(rank, std::string(parts.front()));
    if (std::ssize(parts) != rank) {
        throw RequestError(fmt::format("{} must be one value or {} in conv{}d, not '{}'", key,
                                       rank == 2 ? "HxW" : "DxHxW", rank, parameters.at(key)));
    }
    return parts;
}

void read_pad(std::string_view text, ConvAxis& axis) {
    const auto colon = text.find(':');
    axis.pad = parse_integer("pad", text.substr(0, colon), 0, max_axis_setting);
    axis.pad_end =
        colon == text.npos ? axis.pad : parse_integer("pad", text.substr(colon + 1), 0, max_axis_setting);
}

Index output_size(const ConvAxis& axis, std::string_view axis_name) {
    const Index padded = axis.in + axis.pad + axis.pad_end;
    const Index span = axis.dilation * (axis.filter - 1) + 1;
    if (span > padded) {
        throw RequestError(fmt::format(
            "the output is empty: the filter spans {} in {}, but the size with its padding is only {}", span,
            axis_name, padded));
    }
    return (padded - span) / axis.stride + 1;
}

}  // namespace

ConvShape read_conv_shape(Parameters parameters, int rank) {
    ParameterReader reader(parameters);
    ConvShape shape{.n = reader.integer("n"),
                    .c = reader.integer("c"),
                    .k = reader.integer("k"),
                    .groups = reader.integer("groups"),
                    .bias = reader.integer("bias", 0, 1) == 1};
    if (shape.c % shape.groups != 0 || shape.k % shape.groups != 0) {
        throw RequestError(
            fmt::format("groups={} must divide both c={} and k={}", shape.groups, shape.c, shape.k));
    }
    const auto axes = std::span(shape.axes).last(rank);
    const auto read = [&](const std::string& key, Index ConvAxis::* field, Index maximum) {
        const auto parts = per_axis(parameters, key, rank);
        for (int number = 0; number < rank; ++number)
            axes[number].*field = parse_integer(key, parts[number], 1, maximum);
    };
    read("size", &ConvAxis::in, max_index);
    read("filter", &ConvAxis::filter, max_axis_setting);
    read("stride", &ConvAxis::stride, max_axis_setting);
    read("dilation", &ConvAxis::dilation, max_axis_setting);
    const auto pads = per_axis(parameters, "pad", rank);
    for (int number = 0; number < rank; ++number) {
        constexpr std::array axis_names{"depth", "height", "width"};
        read_pad(pads[number], axes[number]);
        axes[number].out = output_size(axes[number], axis_names[number + 3 - rank]);
    }
    return shape;
}

Parameters conv_parameters(const ConvShape& shape, int rank) {
    const auto spell = [&](Index ConvAxis::* field) {
        std::vector<std::string> parts;
        for (const ConvAxis& axis : std::span(shape.axes).last(rank)) {
            const bool is_uneven = field == &ConvAxis::pad && axis.pad != axis.pad_end;
            parts.push_back(is_uneven ? fmt::format("{}:{}", axis.pad, axis.pad_end)
                                      : fmt::to_string(axis.*field));
        }
        return std::ranges::count(parts, parts.front()) == rank ? parts.front()
                                                                : fmt::to_string(fmt::join(parts, "x"));
    };
    return {{"n", fmt::to_string(shape.n)},           {"c", fmt::to_string(shape.c)},
            {"k", fmt::to_string(shape.k)},           {"size", spell(&ConvAxis::in)},
            {"filter", spell(&ConvAxis::filter)},     {"stride", spell(&ConvAxis::stride)},
            {"pad", spell(&ConvAxis::pad)},           {"dilation", spell(&ConvAxis::dilation)},
            {"groups", fmt::to_string(shape.groups)}, {"bias", shape.bias ? "1" : "0"}};
}

}  // namespace nnbench
