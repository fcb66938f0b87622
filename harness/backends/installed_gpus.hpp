#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/device.hpp"

namespace nnbench {

struct InstalledGpu {
    Vendor vendor = Vendor::other;
    std::string description;  ///< "an NVIDIA GPU (/dev/nvidia0)", with what is wrong if the system tells.
};

Vendor vendor_with_pci_id(unsigned id);

/// The GPUs that the kernel shows to this process under `root`, whether or not a driver works. It leaves out
/// those that a container or a batch job was not given, and those kept for a virtual machine.
std::vector<InstalledGpu> installed_gpus(const std::filesystem::path& root = "/");

}  // namespace nnbench
