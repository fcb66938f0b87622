#pragma once

#include <string>
#include <vector>

#include "harness/core/result.hpp"

// What follows from the selections that are stored with a set.
namespace nnbench {

/// Whether the set should hold this result of another set, going by its runs' filters, dtype, shard and
/// device. A set that stores no selection asked for everything.
bool was_asked_for(const ResultSet& set, const Result& other, bool has_its_device);

/// Adds a run's selection to those of a merged set. Shards of one run become one.
void add_selection(std::vector<Selection>& selections, const Selection& added);

/// A sentence for each manifest and each --filter glob that led to no result that ran, unless it is allowed.
std::vector<std::string> unmet_demands(const ResultSet& set);

}  // namespace nnbench
