#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "harness/user/expression.hpp"

namespace nnbench {

/// A manifest's `when` as the terms that its outermost `&&` join, so that a search can mend one at a time.
/// Each is parsed once. Errors are left for `Scope` to report.
class WhenTerms {
public:
    explicit WhenTerms(std::string_view text);
    ~WhenTerms();
    WhenTerms(const WhenTerms&) = delete;
    WhenTerms& operator=(const WhenTerms&) = delete;

    /// `values` has the same names in every call.
    int count_false(const Scope::Values& values);
    /// The numbers that are written in it.
    [[nodiscard]] std::vector<double> numbers() const;

private:
    std::vector<std::string> terms_;
    std::mutex mutex_;
    std::vector<double> variables_;
    std::vector<std::unique_ptr<mu::Parser>> parsers_;
};

}  // namespace nnbench
