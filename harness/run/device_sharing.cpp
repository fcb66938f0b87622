#include "harness/run/device_sharing.hpp"

namespace nnbench {

std::vector<std::string> DeviceSharing::to_arguments() const {
    if (!is_shared()) return {};
    return {"--workers", std::to_string(workers), "--lock",
            lock_file,   "--report-delay",        std::to_string(report_delay.count())};
}

DeviceSharing DeviceSharing::from_arguments(std::span<const std::string> arguments) {
    DeviceSharing sharing;
    for (std::size_t flag = 0; flag + 1 < arguments.size(); flag += 2) {
        if (arguments[flag] == "--workers") sharing.workers = std::stoi(arguments[flag + 1]);
        if (arguments[flag] == "--lock") sharing.lock_file = arguments[flag + 1];
        if (arguments[flag] == "--report-delay")
            sharing.report_delay = std::chrono::milliseconds(std::stoi(arguments[flag + 1]));
    }
    return sharing;
}

}  // namespace nnbench
