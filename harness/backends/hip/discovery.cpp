#include "harness/backends/hip/discovery.hpp"

#include <cstdlib>

#include <fmt/format.h>

#include "harness/backends/hip/loader.hpp"
#include "harness/core/error.hpp"
#include "harness/core/installation.hpp"

namespace nnbench {
namespace {

void add_platform(Discovery& discovery, std::string_view platform, const std::filesystem::path& module) {
    const auto entry = load_module_entry(module, "nnbench_hip_discover");
    try {
        if (!entry) throw DeviceError(entry.error());
        reinterpret_cast<decltype(&nnbench_hip_discover)>(*entry)(discovery);
    } catch (const DeviceError& error) {
        discovery.absences.push_back(fmt::format("HIP on {}: {}", platform, error.what()));
    }
}

}  // namespace

hip::Toolchain load_hip_toolchain(const DeviceInfo& device) {
    const char* module =
        device.vendor == Vendor::nvidia ? "nnbench-compiler-cuda.so" : "nnbench-compiler-rocm.so";
    const auto entry = load_module_entry(library_folder() / module, "nnbench_hip_toolchain");
    if (!entry)
        throw RequestError(
            fmt::format("there is no run-time compiler for {}: {}", device.name, entry.error()));
    hip::Toolchain toolchain;
    reinterpret_cast<decltype(&nnbench_hip_toolchain)>(*entry)(device, toolchain);
    if (!toolchain.obstacle.empty()) throw RequestError(toolchain.obstacle);
    return toolchain;
}

Discovery discover_hip() {
    Discovery discovery;
    add_platform(discovery, "NVIDIA", library_folder() / "nnbench-hip-cuda.so");
    add_platform(discovery, "AMD", library_folder() / "nnbench-hip-rocm.so");
    if (const char* extra = std::getenv("NNBENCH_HIP_MODULE"); extra != nullptr && *extra != '\0') {
        add_platform(discovery, "NNBENCH_HIP_MODULE", std::filesystem::absolute(extra));
    }
    return discovery;
}

}  // namespace nnbench
