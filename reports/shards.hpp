#pragma once

#include <string>
#include <vector>

#include "harness/core/result.hpp"

namespace nnbench {

/// A run's seed and mode, as `Shard::settings` holds them.
std::string shard_settings(const ResultSet& set, bool on_cpu);

/// Whether both are parts of one run: the same cases, kernels, seed and mode.
bool is_same_split(const Shard& first, const Shard& second);

/// Why the set may lack results: an unfinished run, or a missing shard.
std::vector<std::string> gaps_in(const ResultSet& set);

/// The same for a baseline. It lacks nothing if it holds the very shards that it is compared with.
std::vector<std::string> baseline_gaps(const ResultSet& baseline, const ResultSet& set);

}  // namespace nnbench
