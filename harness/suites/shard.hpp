#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "harness/core/case.hpp"
#include "harness/core/result.hpp"

namespace nnbench {

/// "I/N", with I from 1 to N. Throws RequestError.
Shard parse_shard(std::string_view text);

/// The positions, ascending, of the cases that fall to `shard`. Shards get about the same estimated cost.
/// The split depends only on the set of cases: not on their order, the machine or the device.
std::vector<std::size_t> shard_members(std::span<const Case* const> cases, const Shard& shard);

/// For a case that depends on the device or the kernel, and so must not move the others.
bool falls_to_shard(const Case& problem, const Shard& shard);

/// The same text for the same set of cases, in any order.
std::string case_list_digest(std::span<const Case* const> cases);

}  // namespace nnbench
