#include "cases/conv/lists/builder.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "cases/conv/parameters.hpp"
#include "harness/core/error.hpp"
#include "harness/suites/csv_rows.hpp"

namespace nnbench {

void ConvListBuilder::add(const ConvShape& shape, int rank, DType dtype, std::string name,
                          std::string origin) {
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

std::vector<std::string_view> take_words(std::string_view& text) {
    constexpr std::string_view spaces = " \t\r\v\f";
    const std::string_view line = take_line(text);
    std::vector<std::string_view> words;
    for (auto begin = line.find_first_not_of(spaces); begin != std::string_view::npos;) {
        const auto end = line.find_first_of(spaces, begin);
        words.push_back(line.substr(begin, end - begin));
        begin = line.find_first_not_of(spaces, end);
    }
    return words;
}

bool is_among(std::string_view word, std::string_view list) {
    return std::ranges::any_of(std::views::split(list, ' '),
                               [&](auto entry) { return std::string_view(entry) == word; });
}

}  // namespace nnbench
