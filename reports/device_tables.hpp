#pragma once

#include <span>
#include <vector>

#include "reports/merge.hpp"

namespace nnbench {

/// One device's results: at first from one set, then with those that joined them.
struct DeviceTable {
    const LabelledSet* source = nullptr;
    DeviceRecord device;
    std::vector<const Result*> results;
    /// Each set, and its name for the device.
    std::vector<std::pair<const LabelledSet*, std::string>> origins;
};

/// Joins the devices of several sets where their results can rank together, and gives each table a name of
/// its own. The tables point into the sets.
std::vector<DeviceTable> device_tables_of(std::span<const LabelledSet> sets);

/// Its shards, with the settings that older results did not store.
std::vector<Shard> shards_of(const ResultSet& set);

}  // namespace nnbench
