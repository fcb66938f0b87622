#include "harness/verify/zero_guard.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "harness/core/precision_order.hpp"

namespace nnbench {
namespace {

/// An operation's own data is made for every output to show, so there only zero is rightly zero. A user's
/// inputs may well cancel, and so is whatever f32 cannot tell from it.
bool is_rightly_zero(Expectation& expectation, std::size_t output, IndexRange part, const Promise& promise) {
    const Case& problem = expectation.problem();
    if (expectation.outputs()[output].may_cancel &&
        !std::ranges::contains(problem.operation->trials(problem, promise), expectation.trial().name,
                               &Trial::name))
        return expectation.admits_zeros(output, part, Promise{});
    const auto values = std::span(expectation.outputs()[output].values).subspan(part.begin, part.size());
    return std::ranges::all_of(values, [](double value) { return value == 0; });
}

}  // namespace

void ZeroGuard::add_trial(Expectation& expectation, const Promise& promise,
                          std::span<const std::string> omitted) {
    if (expectation.reference().where_bounds_grew) return constants_.add_trial(expectation, promise);
    for (std::size_t output = 0; output < expectation.outputs().size(); ++output) {
        const Expected& expected = expectation.outputs()[output];
        if (std::ranges::contains(omitted, expected.tensor)) continue;
        std::vector<IndexRange> parts = expected.parts;
        if (parts.empty()) parts.push_back({0, std::ssize(expected.values)});
        for (const IndexRange& part : parts) {
            const std::string name = parts.size() == 1
                                         ? expected.tensor
                                         : fmt::format("{}[{}:{}]", expected.tensor, part.begin, part.end);
            if (refuse_zeros_.contains(name)) continue;
            if (!expectation.admits_zeros(output, part, promise)) {
                refuse_zeros_.insert(name);
                admit_zeros_.erase(name);
            } else if (!admit_zeros_.contains(name) && !is_rightly_zero(expectation, output, part, promise)) {
                admit_zeros_.insert(name);
            }
        }
    }
}

std::optional<std::string> ZeroGuard::why_uncheckable(const Promise& promise, bool is_timed) const {
    if (admit_zeros_.empty()) return constants_.why_uncheckable(is_timed);
    constexpr std::size_t most_named = 4;
    const std::string precision = precision_name(promise);
    return fmt::format("{} {} promise cannot be checked at this size: zeros in {}{} would pass",
                       precision.starts_with('f') ? "an" : "a", precision,
                       fmt::join(admit_zeros_ | std::views::take(most_named), ", "),
                       admit_zeros_.size() > most_named ? " and elsewhere" : "");
}

}  // namespace nnbench
