#include "harness/io/host_memory.hpp"

#include <catch2/catch_test_macros.hpp>

#include "tests/support/support.hpp"

namespace nnbench {
namespace {

double memory_with(const std::map<std::string, std::string>& files) {
    const test::Scratch root;
    for (const auto& [path, text] : files) {
        std::filesystem::create_directories((root.path() / path).parent_path());
        root.write(path, text);
    }
    return host_memory_bytes(root.path());
}

TEST_CASE("host memory is the lowest limit of the control group and its parents") {
    const double machine = memory_with({});
    CHECK(machine > 1e8);
    CHECK(memory_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "max\n"}}) == machine);
    CHECK(memory_with({{"proc/self/cgroup", "0::/jobs/a:1\n"},
                       {"sys/fs/cgroup/jobs/a:1/memory.max", "max\n"},
                       {"sys/fs/cgroup/jobs/memory.max", "8192\n"},
                       {"sys/fs/cgroup/other/memory.max", "4096\n"}}) == 8192);
    const std::string version_1 = "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n0::/\n";
    CHECK(memory_with({{"proc/self/cgroup", version_1},
                       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n"}}) == 4096);
    CHECK(memory_with({{"proc/self/cgroup", version_1},
                       {"sys/fs/cgroup/memory/docker/1/memory.limit_in_bytes", "9223372036854771712\n"}}) ==
          machine);
}

}  // namespace
}  // namespace nnbench
