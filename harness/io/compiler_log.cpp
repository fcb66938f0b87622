#include "harness/io/compiler_log.hpp"

#include <ranges>

namespace nnbench {

std::string without_follow_on_errors(std::string_view log) {
    std::string kept;
    bool has_error = false;
    bool is_about_launch = false;
    for (const auto range : std::views::split(log, '\n')) {
        const std::string_view line(range);
        // The tally includes the errors that are left out, and names a scratch file.
        if (line.contains(" detected in the compilation of ")) continue;
        const bool is_quotation = line.empty() || line.starts_with(' ') || line.starts_with("static_assert(");
        if (!is_quotation) {
            // NVRTC names the entry once more, in a file of its own.
            const std::string_view file = line.substr(0, line.find_first_of("(:"));
            is_about_launch = file == launch_line_name || file == "__nv_name_map";
        }
        const bool is_news = !is_quotation && (!has_error || line.contains("assertion failed"));
        if (!is_about_launch || is_news) kept.append(line).push_back('\n');
        has_error = has_error || (!is_quotation && line.contains(" error"));
    }
    return kept;
}

}  // namespace nnbench
