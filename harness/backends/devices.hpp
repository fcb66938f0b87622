#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/core/backend.hpp"

namespace nnbench {

/// One card, with an adapter for each API that reaches it.
struct Device {
    int index = 0;
    std::string name;  ///< Unique on this machine.
    std::vector<Adapter> adapters;

    [[nodiscard]] bool is_cpu() const { return adapters.front().info.is_cpu; }
    /// Null if that API does not reach it.
    [[nodiscard]] const Adapter* adapter(Api api) const;
};

struct Machine {
    std::vector<Device> devices;  ///< GPUs first.
    std::vector<std::string> absences;
};

/// Asks every backend.
Machine find_devices();

/// Pairs up the adapters that are the same card.
Machine group_adapters(Discovery discovery);

/// `choice` is a number, part of a name, "all", or empty for the first device. "all" leaves out the CPU
/// devices if there is a GPU. Throws RequestError with what there is.
std::vector<const Device*> select_devices(const Machine& machine, std::string_view choice);

}  // namespace nnbench
