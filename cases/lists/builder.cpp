#include "cases/lists/builder.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include <fmt/ranges.h>

#include "cases/conv/parameters.hpp"
#include "harness/core/error.hpp"
#include "harness/io/abridge.hpp"

namespace nnbench {
namespace {

/// Whether it passes what any case may ask for. In doubles, since the products may overflow.
bool is_conv_past_limits(const ConvShape& shape) {
    const auto real = [](Index value) { return static_cast<double>(value); };
    double input = real(shape.n) * real(shape.c);
    double output = real(shape.n) * real(shape.k);
    double weights = real(shape.k) * real(shape.c) / std::max(real(shape.groups), 1.0);
    for (const ConvAxis& axis : shape.axes) {
        if (std::max({axis.filter, axis.stride, axis.dilation, axis.pad, axis.pad_end}) > max_axis_setting)
            return true;
        const Index span = axis.dilation * (axis.filter - 1) + 1;
        input *= real(axis.in);
        output *= real((axis.in + axis.pad + axis.pad_end - span) / axis.stride + 1);
        weights *= real(axis.filter);
    }
    return std::max({input, output, weights}) > real(max_index);
}

Parameters norm_cells(const ListedNorm& norm) {
    constexpr std::array names{"none", "scale", "both"};
    return {{"affine", names.at(std::to_underlying(norm.affine))}, {"eps", norm.eps}};
}

std::string operation_of(const ListedNorm& norm) {
    return fmt::format("{}{}", norm.operation, norm.is_backward ? "-backward" : "");
}

}  // namespace

void CaseListBuilder::add_convolution(ConvShape shape, int rank, ConvDirection pass, const Mention& mention) {
    shape.bias = shape.bias && pass != ConvDirection::dgrad;
    add_shape(shape, rank, pass, mention);
}

void CaseListBuilder::add_transposed_convolution(ConvShape shape, int rank, ConvDirection pass,
                                                 const Mention& mention) {
    using enum ConvDirection;
    if (shape.bias && pass == wgrad) skip("the bias gradient of a transposed convolution whose dw is kept");
    shape.bias = shape.bias && pass == forward;
    add_shape(shape, rank, pass == forward ? dgrad : pass == dgrad ? forward : wgrad, mention);
}

void CaseListBuilder::add_row_norm(const ListedNorm& norm, std::span<const Index> sizes,
                                   std::size_t first_column, const Mention& mention) {
    add_rows(operation_of(norm), norm_cells(norm), sizes, first_column, mention);
}

void CaseListBuilder::add_softmax(bool is_log, std::span<const Index> sizes, std::size_t first_column,
                                  const Mention& mention) {
    add_rows("softmax", {{"log", is_log ? "1" : "0"}}, sizes, first_column, mention);
}

void CaseListBuilder::add_group_norm(const ListedNorm& norm, std::span<const Index> sizes, Index groups,
                                     Layout layout, const Mention& mention) {
    if (is_past_limits(sizes)) return skip(skip_reason::too_large);
    Parameters cells = norm_cells(norm);
    cells.insert({{"n", fmt::to_string(sizes[0])},
                  {"c", fmt::to_string(sizes[1])},
                  {"size", sizes.size() > 2 ? fmt::to_string(fmt::join(sizes.subspan(2), "x")) : "1"},
                  {"groups", fmt::to_string(groups)}});
    add(operation_of(norm), std::move(cells), layout, mention);
}

void CaseListBuilder::add_matmul(const ListedMatmul& product, const Mention& mention) {
    const auto& [batch, m, n, k, is_a_row_major, is_b_row_major, bias, activation] = product;
    if (is_past_limits(std::array{batch, m, k}) || is_past_limits(std::array{batch, n, k}) ||
        is_past_limits(std::array{batch, m, n}))
        return skip(skip_reason::too_large);
    add("matmul",
        {{"batch", fmt::to_string(batch)},
         {"m", fmt::to_string(m)},
         {"n", fmt::to_string(n)},
         {"k", fmt::to_string(k)},
         {"a_order", is_a_row_major ? "row" : "column"},
         {"b_order", is_b_row_major ? "row" : "column"},
         {"bias", bias ? "1" : "0"},
         {"activation", std::string(activation)}},
        Layout::none, mention);
}

void CaseListBuilder::add_shape(const ConvShape& shape, int rank, ConvDirection direction,
                                const Mention& mention) {
    if (is_conv_past_limits(shape)) return skip(skip_reason::too_large);
    add(conv_operation_name(rank, direction), conv_parameters(shape, rank), shape.layout, mention);
}

void CaseListBuilder::add_rows(std::string operation, Parameters cells, std::span<const Index> sizes,
                               std::size_t first_column, const Mention& mention) {
    if (is_past_limits(sizes)) return skip(skip_reason::too_large);
    cells["rows"] = fmt::to_string(checked_product(sizes.first(first_column)));
    cells["cols"] = fmt::to_string(checked_product(sizes.subspan(first_column)));
    add(std::move(operation), std::move(cells), Layout::none, mention);
}

void CaseListBuilder::add(std::string operation, Parameters cells, Layout layout, const Mention& mention) {
    cells["op"] = std::move(operation);
    cells["name"] = mention.name;
    cells["dtype"] = to_string(mention.dtype);
    cells["layout"] = to_string(layout);
    if (!seen_.insert(cells).second) return skip("a repeat, merged with its first mention");
    if (std::ssize(seen_) > max_cases)
        throw RequestError(fmt::format("the list has more than the limit of {} cases", max_cases));
    list_.requests.push_back({std::move(cells), mention.origin});
}

void CaseListBuilder::skip(const std::string& reason) {
    // Reasons quote the file, which may have any number of them, of any length.
    constexpr std::size_t max_reasons = 200;
    const std::string brief = abridge(reason);
    ++list_.skipped[list_.skipped.size() < max_reasons || list_.skipped.contains(brief) ? brief
                                                                                        : "other reasons"];
}

bool is_past_limits(std::span<const Index> sizes) {
    return std::ranges::fold_left(sizes, 1.0, std::multiplies<double>()) > static_cast<double>(max_index);
}

std::vector<Index> parse_sizes(std::string_view key, std::string_view text, Index minimum) {
    std::vector<Index> sizes;
    for (const auto part : std::views::split(text, 'x'))
        sizes.push_back(parse_integer(key, std::string_view(part), minimum));
    if (sizes.empty()) throw RequestError(fmt::format("{} needs sizes such as 2x3x4", key));
    return sizes;
}

bool is_among(std::string_view word, std::string_view list) {
    return std::ranges::any_of(std::views::split(list, ' '),
                               [&](auto entry) { return std::string_view(entry) == word; });
}

}  // namespace nnbench
