#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/device.hpp"

namespace nnbench {

Vendor vendor_with_pci_id(unsigned id);

/// The vendor's GPUs that the kernel shows under `root`, whether or not a driver works, each as "an NVIDIA
/// GPU
/// (/dev/nvidia0)". It leaves out those that a container or a batch job was not given, and those kept for a
/// virtual machine. It opens their nodes, which wakes the cards.
std::vector<std::string> installed_gpus(Vendor vendor, const std::filesystem::path& root);

}  // namespace nnbench
