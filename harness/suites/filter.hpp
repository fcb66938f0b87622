#pragma once

#include <string>
#include <vector>

namespace nnbench {

/// Globs against a case id or a result id, in which `*` crosses '/'. An id also matches itself, whatever
/// characters it has.
struct Filter {
    std::vector<std::string> include;  ///< Empty means everything.
    std::vector<std::string> exclude;

    [[nodiscard]] bool selects(const std::string& case_id, const std::string& kernel) const;
};

}  // namespace nnbench
