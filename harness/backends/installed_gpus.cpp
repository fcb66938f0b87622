#include "harness/backends/installed_gpus.hpp"

#include <cerrno>
#include <fstream>
#include <optional>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace nnbench {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_of(const fs::path& folder, std::string_view prefix = {}) {
    std::vector<fs::path> entries;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(folder, ignored)) {
        if (entry.path().filename().string().starts_with(prefix)) entries.push_back(entry.path());
    }
    return entries;
}

unsigned hex_in(const fs::path& file) {
    unsigned value = 0;
    std::ifstream(file) >> std::hex >> value;
    return value;
}

/// A display controller, or a processing accelerator of AMD's, as an MI300 is.
bool is_gpu(const fs::path& device, Vendor vendor) {
    const unsigned base_class = hex_in(device / "class") >> 16;
    return vendor_with_pci_id(hex_in(device / "vendor")) == vendor &&
           (base_class == 0x03 || (base_class == 0x12 && vendor == Vendor::amd));
}

std::string described(Vendor vendor, std::string_view place) {
    const char* name = vendor == Vendor::nvidia ? "NVIDIA" : vendor == Vendor::amd ? "AMD" : "Intel";
    return fmt::format("an {} GPU ({})", name, place);
}

/// A container lacks the node of a card that it was not given, and a job's control group forbids it with
/// EPERM.
std::optional<std::string> gpu_at(const fs::path& node, Vendor vendor) {
    const int descriptor = open(node.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK);
    const int error = descriptor < 0 ? errno : 0;
    if (descriptor >= 0) close(descriptor);
    if (error == ENOENT || error == EPERM) return std::nullopt;
    return described(vendor, node.string() + (error == EACCES ? ", which this user may not open" : ""));
}

}  // namespace

Vendor vendor_with_pci_id(unsigned id) {
    switch (id) {
        case 0x10de:
            return Vendor::nvidia;
        case 0x1002:
            return Vendor::amd;
        case 0x8086:
            return Vendor::intel;
        default:
            return Vendor::other;
    }
}

std::vector<std::string> installed_gpus(Vendor vendor, const fs::path& root) {
    std::vector<std::string> found;
    const auto add = [&](std::optional<std::string> gpu) {
        if (gpu) found.push_back(*std::move(gpu));
    };
    // Sandboxes show NVIDIA's nodes without the bus.
    for (const fs::path& node : entries_of(root / "dev", "nvidia")) {
        if (vendor == Vendor::nvidia &&
            node.filename().string().find_first_not_of("0123456789", 6) == std::string::npos)
            add(gpu_at(node, vendor));
    }
    for (const fs::path& device : entries_of(root / "sys/bus/pci/devices")) {
        if (!is_gpu(device, vendor)) continue;
        if (std::error_code ignored; !fs::is_symlink(device / "driver", ignored))
            add(described(vendor, fmt::format("{}, which has no kernel driver", device.filename().string())));
        for (const fs::path& node : entries_of(device / "drm", "renderD"))
            add(gpu_at(root / "dev/dri" / node.filename(), vendor));
    }
    return found;
}

}  // namespace nnbench
