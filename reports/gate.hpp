#pragma once

#include <string>
#include <vector>

#include "harness/core/result.hpp"

// The one place that decides the exit status of a run, of `report` and of `compare`. It prints nothing.
namespace nnbench {

struct GateRules {
    bool needs_complete = true;  ///< False with --no-complete.
    /// The set is the run of one shard, which answers for no other.
    bool is_one_shard = false;
    /// A failure counts only if the comparison finds it new, as in `compare`.
    bool counts_only_new_failures = false;
};

struct GateOptions {
    GateRules rules;
    std::vector<std::string> allow;
};

/// A reason why the set proves less than it was meant to.
struct Doubt {
    std::string kind;  ///< incomplete, unchecked, mismatch or inconclusive
    std::string text;  ///< The cause and the way out.
};

struct GateDecision {
    /// Some result failed, has an impossible rate or regressed, and is not allowed.
    bool has_fault = false;
    std::vector<Doubt> doubts;

    /// A doubt comes first: a script that tolerates status 1 must still learn of it.
    [[nodiscard]] int exit_status() const { return !doubts.empty() ? 2 : has_fault ? 1 : 0; }
};

GateDecision decide(const ResultSet& set, const GateRules& rules = {});

/// Whether some result passed, or one that is no peer's failed.
bool has_checked_anything(const ResultSet& set);

}  // namespace nnbench
