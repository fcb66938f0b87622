#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "harness/verify/constant_guard.hpp"

namespace nnbench {

/// The bound on a long sum can exceed the sum itself, and a pass would then mean nothing. This follows one
/// kernel's trials, and finds the outputs in which zeros would pass all of them.
class ZeroGuard {
public:
    void add_trial(Expectation& expectation, const Promise& promise,
                   std::span<const std::string> omitted = {});

    /// Why the trials so far cannot give a pass, if that is so.
    [[nodiscard]] std::optional<std::string> why_uncheckable(const Promise& promise,
                                                             bool is_timed = false) const;

private:
    /// The parts for which some trial would refuse zeros, and those that admit them though they are not zero.
    std::set<std::string> refuse_zeros_;
    std::set<std::string> admit_zeros_;
    /// Takes over for an operation whose bounds are derived from a user's definition.
    ConstantGuard constants_;
};

}  // namespace nnbench
