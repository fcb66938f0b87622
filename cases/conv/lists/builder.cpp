#include "cases/conv/lists/builder.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/conv/parameters.hpp"
#include "harness/core/error.hpp"
#include "harness/io/abridge.hpp"

namespace nnbench {
namespace {

/// Whether it passes what any case may ask for. In doubles, since the products may overflow.
bool is_past_limits(const ConvShape& shape) {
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

}  // namespace

void ConvListBuilder::add(const ConvShape& shape, int rank, DType dtype, std::string name,
                          std::string origin) {
    if (is_past_limits(shape)) return skip("too large for any device");
    Parameters cells = conv_parameters(shape, rank);
    cells["op"] = fmt::format("conv{}d", rank);
    cells["name"] = std::move(name);
    cells["dtype"] = to_string(dtype);
    cells["layout"] = to_string(shape.layout);
    if (!seen_.insert(cells).second) return skip("a repeat, merged with its first mention");
    if (std::ssize(seen_) > max_cases)
        throw RequestError(fmt::format("the list has more than the limit of {} cases", max_cases));
    list_.requests.push_back({std::move(cells), std::move(origin)});
}

void ConvListBuilder::skip(const std::string& reason) {
    // Reasons quote the file, which may have any number of them, of any length.
    constexpr std::size_t max_reasons = 200;
    const std::string brief = abridge(reason);
    ++list_.skipped[list_.skipped.size() < max_reasons || list_.skipped.contains(brief) ? brief
                                                                                        : "other reasons"];
}

bool is_among(std::string_view word, std::string_view list) {
    return std::ranges::any_of(std::views::split(list, ' '),
                               [&](auto entry) { return std::string_view(entry) == word; });
}

}  // namespace nnbench
