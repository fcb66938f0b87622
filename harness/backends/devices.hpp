#pragma once

#include <filesystem>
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
    std::vector<std::string> unreachable;  ///< GPUs that are installed, and that no driver reaches.
};

/// Asks every backend. It leaves out the cards that CUDA_VISIBLE_DEVICES and its kin hide.
Machine find_devices();

/// Pairs up the adapters that are the same card.
Machine group_adapters(Discovery discovery);

/// The GPUs under `root` of a vendor that has no device on the machine, unless this job was told to use none
/// of them.
std::vector<std::string> unreachable_gpus(const Machine& machine, const std::filesystem::path& root);

/// `choice` is a number, part of a name, "gpu", "cpu", "all", or empty for the first device. "all" leaves out
/// the CPU devices if there is a GPU. Throws RequestError with what there is, and also where "all" or the
/// default would pass over a GPU whose driver does not work.
std::vector<const Device*> select_devices(const Machine& machine, std::string_view choice);

}  // namespace nnbench
