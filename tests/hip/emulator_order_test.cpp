#include <cstdlib>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "harness/backends/hip/discovery.hpp"
#include "harness/core/installation.hpp"
#include "tests/hip/launches.hpp"

namespace nnbench::test {
namespace {

constexpr Index emulated_threads = 128;

/// What a launch leaves in 128 integers that start as zero.
std::vector<int> emulate_with_seed(int seed, const std::string& body, Index workgroups) {
    static const Scratch cache;
    setenv("NNBENCH_CACHE_DIR", cache.path().c_str(), 1);
    setenv("NNBENCH_HIP_MODULE", (library_folder() / "nnbench-hip-emulator.so").c_str(), 1);
    setenv("NNBENCH_EMULATOR_WAVE_SIZE", "32", 1);
    setenv("NNBENCH_EMULATOR_SEED", std::to_string(seed).c_str(), 1);
    const auto backend = discover_hip().adapters.back().open();
    const auto buffer = backend->allocate(4 * emulated_threads);
    Launch launch =
        launch_of("__global__ void run(int* y) {" + body + "}", {BufferRef{"y"}}, emulated_threads);
    launch.grid[0] = workgroups;
    const std::vector<Step> steps{Fill{{"y"}, 4 * emulated_threads, 0}, launch};
    backend->run(std::array{backend->prepare(steps, {{"y", {buffer.get(), 0, 4 * emulated_threads}}}).get()});
    std::vector<int> values(emulated_threads);
    buffer->read(0, std::as_writable_bytes(std::span(values)));
    return values;
}

TEST_CASE("a missing barrier between any two threads shows on the emulator in one of two workgroups") {
    const auto stale_reads = [](int seed, const char* barrier) {
        return emulate_with_seed(seed,
                                 fmt::format(R"(
            __shared__ int cells[128];
            cells[threadIdx.x] = 1;
            {}
            y[threadIdx.x] += cells[(threadIdx.x + 1) % 128] != 1;)",
                                             barrier),
                                 2);
    };
    for (int seed = 0; seed < 3; ++seed) {
        CHECK(stale_reads(seed, "") == std::vector(emulated_threads, 1));
        CHECK(stale_reads(seed, "__syncthreads();") == std::vector(emulated_threads, 0));
    }
}

TEST_CASE("the emulator's seed decides the order of lanes, waves and workgroups") {
    const auto order = [](int seed) {
        // The first lane and wave of the first workgroup, and then that workgroup.
        return emulate_with_seed(
            seed, "if (y[3]++ == 0) y[0] = threadIdx.x % 32, y[1] = threadIdx.x / 32, y[2] = blockIdx.x;", 8);
    };
    CHECK(order(1) == order(1));
    std::array<std::set<int>, 3> firsts;
    for (int seed = 0; seed < 12; ++seed) {
        const std::vector<int> first = order(seed);
        for (std::size_t level = 0; level < firsts.size(); ++level) firsts[level].insert(first[level]);
    }
    // Forwards and backwards alone would give two.
    for (const std::set<int>& seen : firsts) CHECK(seen.size() > 2);
}

TEST_CASE("timed runs on the emulator get the inputs that the host expects, in tensors of odd sizes") {
    const Scratch folder;
    const Outcome run =
        run_nnbench(folder, {"--device", "emulator", "--hot", "--case", "lion count=1|1027 dtype=f16"},
                    {{"NNBENCH_HIP_MODULE", library_folder() / "nnbench-hip-emulator.so"},
                     {"NNBENCH_CACHE_DIR", folder.path()}});
    INFO(run.out << run.err);
    CHECK(run.status == 0);
    CHECK(folder.read("nnbench-results/results.json").contains("timed-output"));
}

}  // namespace
}  // namespace nnbench::test
