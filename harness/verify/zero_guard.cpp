#include "harness/verify/zero_guard.hpp"

#include <ranges>

#include <fmt/ranges.h>

namespace nnbench {

void ZeroGuard::add_trial(Expectation& expectation, const Promise& promise) {
    if (promise.accumulate != Precision::f16) return;
    for (std::size_t output = 0; output < expectation.outputs().size(); ++output) {
        const Expected& expected = expectation.outputs()[output];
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
            } else if (!admit_zeros_.contains(name) && !expectation.admits_zeros(output, part, Promise{})) {
                // A part that even f32 cannot tell from zero is rightly zero.
                admit_zeros_.insert(name);
            }
        }
    }
}

std::optional<std::string> ZeroGuard::why_uncheckable(const Promise& promise) const {
    if (admit_zeros_.empty()) return std::nullopt;
    constexpr std::size_t most_named = 4;
    return fmt::format("an {} promise cannot be checked at this size: zeros in {}{} would pass",
                       to_string(promise.accumulate),
                       fmt::join(admit_zeros_ | std::views::take(most_named), ", "),
                       admit_zeros_.size() > most_named ? " and elsewhere" : "");
}

}  // namespace nnbench
