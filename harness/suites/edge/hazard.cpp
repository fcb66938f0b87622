#include "harness/suites/edge/hazard.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {
namespace {

void narrow(Range& range, std::string_view relation, double bound, bool is_real) {
    static constexpr std::array<std::string_view, 5> relations{"==", "<", "<=", ">", ">="};
    choose("relation", relation, relations);
    const auto past = [&](double side) {
        return is_real ? std::nextafter(bound, side * unbounded) : bound + side;
    };
    if (!relation.starts_with('<')) range.low = relation == ">" ? past(1) : bound;
    if (!relation.starts_with('>')) range.high = relation == "<" ? past(-1) : bound;
}

/// Terms on one quantity share a condition, so that a search picks a value for all of them at once.
Range& range_of(Conditions& conditions, std::size_t quantity, std::optional<std::size_t> minus = {}) {
    const auto found = std::ranges::find_if(
        conditions, [&](const Condition& each) { return each.quantity == quantity && each.minus == minus; });
    return found != conditions.end() ? found->range : conditions.emplace_back(quantity, Range{}, minus).range;
}

void add_term(std::string_view term, const ShapeSpace& space, Conditions& conditions) {
    std::vector<std::string> words;
    for (const auto word : std::views::split(term, ' ')) words.emplace_back(std::string_view(word));
    const bool is_remainder =
        words.size() == 5 && words[1] == "%" && (words[3] == "==" || words[3] == "!=") && words[4] == "0";
    if (!is_remainder && words.size() != 3) throw RequestError(fmt::format("'{}' is not a condition", term));

    const std::size_t quantity = space.find(words[0]);
    const bool is_real = space.quantities[quantity].kind == Quantity::Kind::real;
    if (is_remainder) {
        Range& range = range_of(conditions, quantity);
        (words[3] == "==" ? range.multiple_of : range.not_multiple_of) = parse_integer("a factor", words[2]);
    } else if (std::isalpha(static_cast<unsigned char>(words[2][0])) != 0) {
        narrow(range_of(conditions, quantity, space.find(words[2])), words[1], 0, is_real);
    } else {
        Parameters bound{{"a bound", words[2]}};
        narrow(range_of(conditions, quantity), words[1],
               ParameterReader(bound).real("a bound", -max_index, max_index), is_real);
    }
}

}  // namespace

Conditions parse_hazard(std::string_view text, const ShapeSpace& space) {
    if (text.empty()) throw RequestError("an edge case needs a hazard");
    Conditions conditions;
    for (const auto term : std::views::split(text, std::string_view("&&")))
        add_term(trim(std::string_view(term)), space, conditions);
    return conditions;
}

bool has_hazard(const Point& point, std::span<const Condition> hazard, const ShapeSpace& space) {
    return std::ranges::all_of(hazard, [&](const Condition& each) { return space.holds(each, point); });
}

}  // namespace nnbench
