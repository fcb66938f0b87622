#include "harness/io/json_depth.hpp"

#include <fmt/format.h>

#include "harness/core/error.hpp"

namespace nnbench {

void check_json_depth(std::string_view text) {
    constexpr int max_depth = 64;
    int depth = 0;
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '\\') ++at;
        if (letter == '"') in_string = !in_string;
        if (in_string) continue;
        if ((letter == ']' || letter == '}') && depth > 0) --depth;
        if ((letter == '[' || letter == '{') && ++depth > max_depth)
            throw RequestError(
                fmt::format("not an nnbench results file: it nests deeper than the limit of {}", max_depth));
    }
}

}  // namespace nnbench
