#pragma once

#include <span>
#include <string>

#include "harness/core/result.hpp"

namespace nnbench {

struct LabelledSet {
    std::string label;  ///< Tells its devices from those of another set that have the same name.
    ResultSet set;
};

/// One set with every result of them all. Shards, peers and other parts of one card's work join under one
/// device. Results that cannot share a table, such as those of two drivers or commits, stay side by side as
/// "NAME [LABEL]". `command` gets a line for each run, with its date, version, seed and method.
ResultSet merge(std::span<const LabelledSet> sets);

}  // namespace nnbench
