#include "cases/lists/benchdnn_descriptor.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <ranges>

#include <fmt/format.h>

#include "cases/lists/builder.hpp"
#include "harness/core/error.hpp"

namespace nnbench {
namespace {

constexpr std::string_view digits = "0123456789";

using Values = std::map<std::string, Index, std::less<>>;

bool is_key(std::string_view key) {
    const bool is_spatial = key.size() == 2 && std::string_view("iokspd").contains(key[0]) &&
                            std::string_view("dhw").contains(key[1]);
    return is_spatial || key == "g" || key == "mb" || key == "ic" || key == "oc";
}

Index value_or(const Values& values, const std::string& key, std::optional<Index> fallback) {
    if (const auto found = values.find(key); found != values.end()) return found->second;
    if (!fallback) throw RequestError(fmt::format("'{}' is missing", key));
    return *fallback;
}

/// Consumes the keys and values, and leaves the name.
Values take_values(std::string_view& rest) {
    Values values;
    while (!rest.empty() && rest.front() != 'n') {
        const std::string_view key = rest.substr(0, rest.find_first_of(digits));
        if (!is_key(key) || key == rest)
            throw RequestError(fmt::format("expected a key and a number at '{}'", rest));
        rest.remove_prefix(key.size());
        const std::string_view number = rest.substr(0, rest.find_first_not_of(digits));
        rest.remove_prefix(number.size());
        values[std::string(key)] = parse_integer(key, number, 0);
        if (rest.starts_with('_')) rest.remove_prefix(1);
    }
    return values;
}

/// Nothing if the axis has only default values. The pads may be negative.
std::optional<ConvAxis> described_axis(const Values& values, char letter, bool is_transposed) {
    const auto get = [&](char key, std::optional<Index> fallback) {
        return value_or(values, {key, letter}, fallback);
    };
    if (get('s', 1) == 1 &&
        std::ranges::all_of(std::string_view("iokpd"), [&](char key) { return get(key, 0) == 0; }))
        return std::nullopt;
    ConvAxis axis{.in = get('i', {}),
                  .out = get('o', 0),
                  .filter = get('k', {}),
                  .stride = get('s', 1),
                  .dilation = get('d', 0) + 1};
    if (axis.stride == 0) throw RequestError(fmt::format("s{} must be at least 1", letter));
    const Index span = checked_product(std::array{axis.filter - 1, axis.dilation}) + 1;
    const bool states_output = axis.out != 0;
    if (is_transposed) {
        std::swap(axis.in, axis.out);
        if (!states_output)
            axis.in = checked_product(std::array{axis.out - 1, axis.stride}) + span - 2 * get('p', 0);
    } else if (!states_output) {
        axis.out = (axis.in - span + 2 * get('p', 0)) / axis.stride + 1;
    }
    if (axis.out < 1 || (is_transposed && axis.in < 1)) throw RequestError("the output is empty");
    const Index both_pads = checked_product(std::array{axis.out - 1, axis.stride}) + span - axis.in;
    axis.pad = get('p', states_output ? both_pads / 2 : 0);
    axis.pad_end = both_pads - axis.pad;
    // Less than a stride of further padding is never read, and changes no size.
    if (axis.pad_end > -axis.stride) axis.pad_end = std::max(axis.pad_end, states_output ? 0 : axis.pad);
    return axis;
}

/// Some list every model that has the layer, at more than the length of a case's name.
std::string name_in(std::string_view rest) {
    std::string name(rest.substr(rest.empty() ? 0 : 1));
    std::erase(name, '"');
    std::size_t length = std::min<std::size_t>(name.size(), 120);
    // Not within a UTF-8 character.
    while (length > 0 && (name[length] & 0xc0) == 0x80) --length;
    return name.substr(0, length);
}

}  // namespace

bool starts_with_key(std::string_view word) {
    const auto digit = word.find_first_of(digits);
    return digit != std::string_view::npos && is_key(word.substr(0, digit));
}

bool starts_with_dims(std::string_view word) {
    const auto cross = word.find_first_not_of(digits);
    return cross > 0 && cross != std::string_view::npos && word[cross] == 'x' &&
           word.find_first_of(digits, cross) == cross + 1;
}

ConvDescriptor parse_conv_descriptor(std::string_view word, bool is_transposed) {
    std::string_view rest = word;
    const Values values = take_values(rest);
    const auto depth = described_axis(values, 'd', is_transposed);
    auto height = described_axis(values, 'h', is_transposed);
    auto width = described_axis(values, 'w', is_transposed);
    if (!depth && !height && !width) throw RequestError("it has no spatial size");
    if (depth && height.has_value() != width.has_value())
        throw RequestError("with a depth it needs both a height and a width, or neither");
    if (!height) height = depth;
    if (!width) width = height;

    ConvDescriptor descriptor{
        .shape = {.n = value_or(values, "mb", 2),
                  .c = value_or(values, "ic", {}),
                  .k = value_or(values, "oc", {}),
                  .groups = value_or(values, "g", 1),
                  .axes = {depth.value_or(ConvAxis{}), height.value_or(ConvAxis{}), *width}},
        .rank = depth ? 3 : 2,
        .name = name_in(rest)};
    descriptor.is_cropped = std::ranges::any_of(
        descriptor.shape.axes, [](const ConvAxis& axis) { return axis.pad < 0 || axis.pad_end < 0; });
    if (is_transposed) std::swap(descriptor.shape.c, descriptor.shape.k);
    return descriptor;
}

GroupNormDescriptor parse_group_norm_descriptor(std::string_view word) {
    GroupNormDescriptor descriptor;
    std::string keys(word.substr(0, word.find('n')));
    descriptor.name = name_in(word.substr(keys.size()));
    if (const std::size_t eps = keys.find("eps"); eps != std::string::npos) {
        const std::size_t end = std::min(keys.find_first_not_of("0123456789.e+-", eps + 3), keys.size());
        descriptor.eps = keys.substr(eps + 3, end - eps - 3);
        keys.erase(eps, end - eps + (keys[end] == '_' ? 1 : 0));
    }
    std::string_view rest = keys;
    const Values values = take_values(rest);
    const Index depth = value_or(values, "id", 0);
    const Index height = value_or(values, "ih", depth);
    const std::array spatial{depth, height, value_or(values, "iw", height)};
    descriptor.sizes = {value_or(values, "mb", 2), value_or(values, "ic", {})};
    std::ranges::copy_if(spatial, std::back_inserter(descriptor.sizes), [](Index size) { return size > 0; });
    descriptor.groups = value_or(values, "g", {});
    return descriptor;
}

DimsDescriptor parse_dims_descriptor(std::string_view word) {
    std::string_view tensors = word.substr(0, word.find('n'));
    DimsDescriptor descriptor{.name = name_in(word.substr(tensors.size()))};
    if (tensors.ends_with('_')) tensors.remove_suffix(1);
    for (const auto tensor : std::views::split(tensors, ':'))
        descriptor.tensors.push_back(parse_sizes("a size", std::string_view(tensor), 0));
    if (descriptor.tensors.empty()) throw RequestError("it has no sizes");
    return descriptor;
}

}  // namespace nnbench
