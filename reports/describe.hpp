#pragma once

#include <string>
#include <vector>

#include "harness/core/result.hpp"

// The wording that all reports share. Each format escapes it in its own way.
namespace nnbench {

/// The name, followed by "(CPU)" if it is one.
std::string describe(const DeviceRecord& device);
std::string describe(const Limits& limits);
std::string describe(const Method& method);
/// "KEY=VALUE KEY=VALUE".
std::string describe(const Parameters& parameters);
/// The hazard, and the case that this one stands in for.
std::string describe_hazard(const CaseRecord& problem);

struct VerdictCount {
    std::string label;  ///< A verdict, after "peer " if it is a peer that went wrong.
    std::size_t count = 0;
};

std::vector<VerdictCount> count_verdicts(const ResultSet& set);

/// "12 pass, 1 fail, 3 unsupported".
std::string describe_verdicts(const ResultSet& set);

struct Fact {
    std::string label;
    std::string text;
};

/// All that is known of why a result did not pass, apart from its `reason`.
std::vector<Fact> diagnosis_of(const Result& result);

}  // namespace nnbench
