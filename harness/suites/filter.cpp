#include "harness/suites/filter.hpp"

#include <algorithm>

#include <fnmatch.h>

namespace nnbench {
namespace {

bool matches(const std::string& glob, const std::string& id) {
    return glob == id || fnmatch(glob.c_str(), id.c_str(), 0) == 0;
}

}  // namespace

bool Filter::selects(const std::string& case_id, const std::string& kernel) const {
    const std::string result_id = case_id + '/' + kernel;
    const auto hits = [&](const std::string& glob) {
        return matches(glob, case_id) || matches(glob, result_id);
    };
    return (include.empty() || std::ranges::any_of(include, hits)) && std::ranges::none_of(exclude, hits);
}

}  // namespace nnbench
