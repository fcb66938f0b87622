#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "harness/verify/expectation.hpp"
#include "harness/verify/slice_guard.hpp"

namespace nnbench {

/// Nobody has tuned data or bounds to a user's operation. This follows one kernel's trials, and finds the
/// outputs in which zeros, or any other constant, would pass.
class ConstantGuard {
public:
    /// The real-valued trial comes last.
    void add_trial(Expectation& expectation, const Promise& promise);

    [[nodiscard]] const std::optional<std::string>& why_uncheckable(bool is_timed) const {
        return reason_ || !is_timed ? reason_ : why_untimeable_;
    }

private:
    void follow_outputs(Expectation& expectation, const Promise& promise);
    void follow_slices(Expectation& expectation, const Promise& promise);

    /// The outputs in which one trial alone refuses every constant.
    std::set<std::string> refuse_constants_;
    /// For the others, the constants that would pass every trial so far.
    std::map<std::string, InputRange> passing_;
    /// Of each output's first element in the first trial.
    std::map<std::string, double> first_values_;
    std::vector<SliceGuard> slices_;  ///< For each output.
    std::optional<std::string> reason_;
    std::optional<std::string> why_untimeable_;
    int trials_ = 0;
};

}  // namespace nnbench
