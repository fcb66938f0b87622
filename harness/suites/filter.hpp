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

    /// In a case id for `may_select`, these stand for any text without '/', and without '/' or '.'.
    static constexpr char any_text = '\x01';
    static constexpr char any_word = '\x02';
    /// False only if `selects` is false whatever they stand for.
    [[nodiscard]] bool may_select(const std::string& case_id, const std::string& kernel) const;
};

}  // namespace nnbench
