#include "reports/allow.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "harness/suites/filter.hpp"
#include "reports/roofline.hpp"
#include "reports/text.hpp"

namespace nnbench {
namespace {

/// Empty if there is none.
std::string name_accepted(const ResultSet& set, const Filter& named) {
    std::set<std::string> ids;
    for (const Result& result : set.results)
        if (result.allowed && named.selects(result.problem.id, result.kernel)) ids.insert(result.id());
    if (set.comparison) {
        for (const Change& change : set.comparison->changes)
            if (change.allowed && named.selects(change.case_id, change.kernel)) ids.insert(change.id());
    }
    if (ids.empty()) return "";
    return ids.size() == 1 ? *ids.begin()
                           : fmt::format("{} and {}", *ids.begin(), counted(ids.size() - 1, "other"));
}

}  // namespace

void allow(ResultSet& set, const std::vector<std::string>& globs) {
    if (globs.empty()) return;
    const Filter named{.include = globs};
    for (const std::string& glob : named.include)
        if (!std::ranges::contains(set.allow, glob)) set.allow.push_back(glob);
    for (Result& result : set.results) {
        if (result.verdict != Verdict::pass || has_impossible_rate(result, set) ||
            result.has_suspect_worker())
            result.allowed = result.allowed || named.selects(result.problem.id, result.kernel);
    }
    if (!set.comparison) return;
    for (Change& change : set.comparison->changes) {
        if (change.severity != Severity::none)
            change.allowed = change.allowed || named.selects(change.case_id, change.kernel);
    }
}

std::vector<std::string> describe_allowed(const ResultSet& set) {
    std::vector<std::string> sentences;
    for (const std::string& glob : set.allow) {
        const std::string accepted = name_accepted(set, {.include = {glob}});
        sentences.push_back(
            fmt::format("--allow {} accepts {}.", glob, accepted.empty() ? "no result" : accepted));
    }
    if (const std::string others = name_accepted(set, {.exclude = set.allow}); !others.empty())
        sentences.push_back(fmt::format("The --allow of single merged runs accepts {}.", others));
    return sentences;
}

}  // namespace nnbench
