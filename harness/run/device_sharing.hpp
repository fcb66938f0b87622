#pragma once

#include <chrono>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace nnbench {

/// What a worker is told of the others on its device.
struct DeviceSharing {
    int workers = 1;
    std::filesystem::path lock_file;  ///< Empty for one worker.
    /// For which it may keep quiet about its progress. The parent adds that to its time limits.
    std::chrono::milliseconds report_delay{0};

    [[nodiscard]] bool is_shared() const { return workers > 1; }

    /// As a worker's arguments, and back. Arguments come in pairs, and others may stand among these.
    [[nodiscard]] std::vector<std::string> to_arguments() const;
    static DeviceSharing from_arguments(std::span<const std::string> arguments);
};

}  // namespace nnbench
