#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "harness/core/registry.hpp"
#include "harness/core/result.hpp"

namespace nnbench {

/// Where the kernels that are not compiled in come from. A worker loads them again.
struct KernelSources {
    std::vector<std::filesystem::path> files;          ///< --kernel
    std::vector<std::filesystem::path> earlier_forms;  ///< --versus

    /// As a worker's arguments, and back.
    [[nodiscard]] std::vector<std::string> to_arguments() const;
    static KernelSources from_arguments(std::span<const std::string> arguments);
};

/// Adds them to the registry. Gives each file's kernels, as OPERATION/NAME.
std::vector<Demand> add_user_kernels(Registry& registry, const KernelSources& sources);

}  // namespace nnbench
