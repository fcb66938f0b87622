#include "harness/io/host_memory.hpp"

#include <algorithm>
#include <fstream>
#include <string>

#include <unistd.h>

namespace nnbench {

double host_memory_bytes(const std::filesystem::path& root) {
    double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGE_SIZE));
    std::ifstream groups(root / "proc/self/cgroup");
    // Each line is NUMBER:CONTROLLERS:PATH. Version 2 names no controllers.
    for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                                std::getline(groups, controllers, ':') &&
                                                std::getline(groups, path);) {
        const bool is_version_2 = controllers.empty();
        if (!is_version_2 && !("," + controllers + ",").contains(",memory,")) continue;
        const auto mount = root / "sys/fs/cgroup" / controllers;
        // A container may see its own group at the mount point, under a path that is the host's.
        for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
            std::ifstream file(mount / group / (is_version_2 ? "memory.max" : "memory.limit_in_bytes"));
            if (double limit = 0; file >> limit) bytes = std::min(bytes, limit);
            if (group.empty()) break;
        }
    }
    return bytes;
}

}  // namespace nnbench
