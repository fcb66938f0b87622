#include "harness/backends/clock_monitor.hpp"

#include <array>
#include <fstream>
#include <utility>

#include <dlfcn.h>
#include <fmt/format.h>

namespace nnbench {
namespace {

std::optional<ClockRate> no_clock() {
    return std::nullopt;
}

/// NVML comes with the driver and its header does not, so these are as nvml.h has them. 0 is success.
struct Nvml {
    static constexpr int multiprocessor_clock = 1;
    static constexpr std::array<std::pair<unsigned long long, const char*>, 3> throttle_reasons{
        {{0x04 | 0x80, "power"}, {0x20 | 0x40, "temperature"}, {0x08, "hardware"}}};

    int (*init)() = nullptr;
    int (*find_device)(const char* uuid, void** device) = nullptr;
    int (*get_clock)(void* device, int clock, unsigned* mhz) = nullptr;
    int (*get_throttle_reasons)(void* device, unsigned long long* reasons) = nullptr;
};

ClockMonitor nvidia_monitor(std::string_view uuid) {
    void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    const auto load = [&]<typename Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(dlsym(library, name));
        return function != nullptr;
    };
    Nvml nvml;
    if (uuid.size() != 32 || library == nullptr || !load(nvml.init, "nvmlInit_v2") ||
        !load(nvml.find_device, "nvmlDeviceGetHandleByUUID") ||
        !load(nvml.get_clock, "nvmlDeviceGetClockInfo") ||
        !load(nvml.get_throttle_reasons, "nvmlDeviceGetCurrentClocksThrottleReasons")) {
        return no_clock;
    }
    const std::string name = fmt::format("GPU-{}-{}-{}-{}-{}", uuid.substr(0, 8), uuid.substr(8, 4),
                                         uuid.substr(12, 4), uuid.substr(16, 4), uuid.substr(20));
    void* device = nullptr;
    if (nvml.init() != 0 || nvml.find_device(name.c_str(), &device) != 0) return no_clock;
    return [nvml, device]() -> std::optional<ClockRate> {
        unsigned mhz = 0;
        unsigned long long reasons = 0;
        if (nvml.get_clock(device, Nvml::multiprocessor_clock, &mhz) != 0) return std::nullopt;
        ClockRate rate{static_cast<double>(mhz), static_cast<double>(mhz)};
        if (nvml.get_throttle_reasons(device, &reasons) != 0) return rate;
        for (const auto& [mask, reason] : Nvml::throttle_reasons) {
            if ((reasons & mask) != 0) rate.throttled_by.emplace_back(reason);
        }
        return rate;
    };
}

/// amdgpu gives the shader clock in hertz.
ClockMonitor amd_monitor(const std::filesystem::path& pci_device) {
    std::error_code ignored;
    const std::filesystem::directory_iterator sensors(pci_device / "hwmon", ignored);
    if (sensors == std::default_sentinel) return no_clock;
    return [file = sensors->path() / "freq1_input"]() -> std::optional<ClockRate> {
        double hertz = 0;
        if (!(std::ifstream(file) >> hertz)) return std::nullopt;
        return ClockRate{hertz / 1e6, hertz / 1e6};
    };
}

}  // namespace

ClockMonitor clock_monitor_for(const DeviceInfo& device, const std::filesystem::path& root) {
    if (device.vendor == Vendor::nvidia) return nvidia_monitor(device.uuid);
    if (device.vendor == Vendor::amd)
        return amd_monitor(root / "sys/bus/pci/devices" / (device.pci_address + ".0"));
    return no_clock;
}

}  // namespace nnbench
