#include "harness/suites/filter.hpp"

#include <algorithm>

#include <fnmatch.h>

namespace nnbench {
namespace {

bool matches(const std::string& glob, const std::string& id) {
    return glob == id || fnmatch(glob.c_str(), id.c_str(), 0) == 0;
}

/// Whether some text matches both the glob and the id with its gaps.
bool may_match(const std::string& glob, const std::string& id) {
    if (glob.find_first_of("[\\") != std::string::npos) return true;
    // reached[at]: the glob so far can end where `at` letters of the id are behind.
    std::vector<bool> reached(id.size() + 1);
    reached[0] = true;
    const auto is_gap = [&](std::size_t at) {
        return id[at] == Filter::any_text || id[at] == Filter::any_word;
    };
    for (const char letter : glob) {
        std::vector<bool> next(id.size() + 1);
        for (std::size_t at = 0; at <= id.size(); ++at) {
            if (at > 0 && reached[at - 1] && (letter == '*' || is_gap(at - 1))) reached[at] = true;
            if (!reached[at]) continue;
            const bool fits_gap =
                is_gap(at) && letter != '/' && (letter != '.' || id[at] == Filter::any_text);
            if (letter == '*' || fits_gap) {
                next[at] = true;
            } else if (at < id.size() && (letter == '?' || letter == id[at])) {
                next[at + 1] = true;
            }
        }
        reached = std::move(next);
    }
    return reached.back();
}

}  // namespace

bool Filter::may_select(const std::string& case_id, const std::string& kernel) const {
    return include.empty() || std::ranges::any_of(include, [&](const std::string& glob) {
               return may_match(glob, case_id) || may_match(glob, case_id + '/' + kernel);
           });
}

bool Filter::selects(const std::string& case_id, const std::string& kernel) const {
    const std::string result_id = case_id + '/' + kernel;
    const auto hits = [&](const std::string& glob) {
        return matches(glob, case_id) || matches(glob, result_id);
    };
    return (include.empty() || std::ranges::any_of(include, hits)) && std::ranges::none_of(exclude, hits);
}

}  // namespace nnbench
