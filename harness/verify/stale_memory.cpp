#include "harness/verify/stale_memory.hpp"

#include <fmt/format.h>

namespace nnbench {

std::optional<std::string> find_stale_read(std::uint32_t word,
                                           const std::function<bool(Prefill)>& goes_wrong) {
    for (const auto& [place, prefill] : {std::pair{"an output", Prefill{.outputs = word}},
                                         {"the workspace", Prefill{.workspace = word}},
                                         {"shared memory", Prefill{.shared = word}}}) {
        if (!goes_wrong(prefill)) continue;
        // A race goes wrong whatever the memory held.
        if (goes_wrong({})) break;
        return fmt::format(
            "reads {} before writing it: wrong if that starts as large {} values, right if as NaN", place,
            word == large_positive_word ? "positive" : "negative");
    }
    return std::nullopt;
}

}  // namespace nnbench
