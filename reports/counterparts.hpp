#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/result.hpp"

// How two runs' devices and methods relate, before any result is compared.
namespace nnbench {

/// The old device for each new device's name.
using Counterparts = std::map<std::string_view, const DeviceRecord*>;

/// Pairs devices of one name, then of one model, then the rest in order: a GPU with a GPU before a CPU.
Counterparts pair_devices(const ResultSet& old_set, const ResultSet& new_set);

/// Differences that a reader should know of.
std::vector<std::string> differences(const ResultSet& old_set, const ResultSet& new_set,
                                     const Counterparts& counterparts);

/// Differences that could hide any regression, each with the way out.
std::vector<std::string> mismatches(const ResultSet& old_set, const ResultSet& new_set,
                                    const Counterparts& counterparts);

}  // namespace nnbench
