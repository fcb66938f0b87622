#pragma once

#include <iosfwd>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "harness/core/result.hpp"

namespace nnbench {

/// A kernel for a few shapes refuses most of a suite, and those cases would bury the ones that ran.
class RepeatedRefusals {
public:
    /// Whether nothing ran on this case, for reasons that such a case has already shown. Says so on `out` the
    /// first time.
    bool leave_out(std::ostream& out, std::span<const Result* const> of_one_case);
    bool leave_out(std::ostream& out, std::span<const Result> of_one_case);

private:
    std::set<std::pair<std::string, std::string>> kernels_and_reasons_;
    bool has_said_so_ = false;
};

}  // namespace nnbench
