// The backend, on every HIP device of this machine and on the emulator.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/backends/hip/compiler.hpp"
#include "harness/backends/hip/discovery.hpp"
#include "harness/core/installation.hpp"
#include "tests/hip/launches.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

Discovery discover_with(const std::filesystem::path& module) {
    setenv("NNBENCH_HIP_MODULE", module.c_str(), 1);
    return discover_hip();
}

/// The emulator is the last.
std::vector<Adapter> adapters() {
    return discover_with(library_folder() / "nnbench-hip-emulator.so").adapters;
}

/// A backend with an empty cache, and buffers by name.
class Bench {
public:
    explicit Bench(const Adapter& adapter) {
        setenv("NNBENCH_CACHE_DIR", cache.path().c_str(), 1);
        backend = adapter.open();
    }

    template <typename Value>
    void put(const std::string& name, const std::vector<Value>& values) {
        const auto bytes = std::as_bytes(std::span(values));
        buffers_.push_back(backend->allocate(margin + std::ssize(bytes)));
        buffers_.back()->write(margin, bytes);
        bindings_[name] = {buffers_.back().get(), margin, std::ssize(bytes)};
    }

    template <typename Value>
    std::vector<Value> get(const std::string& name) {
        const BufferView& view = bindings_.at(name);
        std::vector<Value> values(view.bytes / sizeof(Value));
        view.buffer->read(view.offset, std::as_writable_bytes(std::span(values)));
        return values;
    }

    std::unique_ptr<Executable> prepare(const std::vector<Step>& steps) {
        return backend->prepare(steps, bindings_);
    }
    void run(const std::vector<Step>& steps) { backend->run(std::array{prepare(steps).get()}); }

    Scratch cache;
    std::unique_ptr<Backend> backend;

private:
    static constexpr Index margin = 256;
    std::vector<std::unique_ptr<Buffer>> buffers_;
    Bindings bindings_;
};

TEST_CASE("discovery explains each platform that is absent") {
    const Scratch folder;
    const Discovery missing = discover_with(folder.path() / "missing.so");
    CHECK_THAT(missing.absences.back(), ContainsSubstring("missing.so was not built"));
    const Discovery broken = discover_with(folder.write("broken.so", "not a library"));
    CHECK_THAT(broken.absences.back(), ContainsSubstring("broken.so cannot be loaded"));
    // NVIDIA and AMD each give a device or a reason.
    CHECK(broken.adapters.size() + broken.absences.size() >= 3);
}

TEST_CASE("a card that the compiler cannot target leaves Vulkan running, and its lost results show") {
    const Scratch folder;
    std::map<std::string, std::string> environment{
        {"NNBENCH_HIP_MODULE", library_folder() / "nnbench-hip-emulator.so"},
        {"NNBENCH_CACHE_DIR", folder.path()}};
    const auto run = [&](const char* device, std::vector<std::string> words) {
        words.insert(words.end(), {"--device", device, "--case", "sgd count=5 dtype=f32", "--verify-only"});
        return run_nnbench(folder, std::move(words), environment);
    };
    REQUIRE(run("all", {"--out", "before"}).status == 0);

    environment["NNBENCH_EMULATOR_OBSTACLE"] = "it is too old";
    CHECK_THAT(run_nnbench(folder, {"devices"}, environment).out, ContainsSubstring("it is too old"));
    CHECK(run("llvmpipe", {}).status == 0);
    // Also where the machine has a GPU, and `all` does not mean the emulator.
    const bool ran_on_emulator = folder.read("before/results.csv").contains("HIP emulator");
    CHECK(run("all", {"--baseline", "before"}).status == (ran_on_emulator ? 1 : 0));
}

TEST_CASE("transfers, fills and copies move exactly their bytes") {
    Bench bench(GENERATE(from_range(adapters())));
    // Longer than both staging buffers together.
    std::vector<std::uint32_t> words((70 << 20) / 4 + 3);
    std::iota(words.begin(), words.end(), 1);
    bench.put("a", words);
    bench.run({Fill{{"a", 8}, 8, 77}, Copy{{"a", 4}, {"a", 40}, 8}});
    words[2] = words[3] = words[11] = 77;
    words[10] = 2;
    const bool same = bench.get<std::uint32_t>("a") == words;
    CHECK(same);
    CHECK_THROWS_WITH(bench.run({Fill{{"a", 8}, std::ssize(words) * 4}}),
                      ContainsSubstring("from offset 8 of a"));
    CHECK_THROWS_WITH(bench.run({Fill{{"b"}, 4}}), ContainsSubstring("no buffer named b"));
}

TEST_CASE("a user's kernel runs with shared memory, shuffles and halves") {
    setenv("NNBENCH_EMULATOR_WAVE_SIZE", GENERATE("32", "64"), 1);
    for (const Adapter& adapter : adapters()) {
        Bench bench(adapter);
        std::vector<Half> x(256);
        std::vector<float> expected(256);
        for (int at = 0; at < 256; ++at) {
            x[at] = static_cast<Half>(at);
            const int first = at / 128 * 128;
            const int lanes = adapter.info.subgroup_size;
            const int wave_sum = lanes * first + lanes * (lanes - 1) / 2;
            expected[at] = static_cast<float>(2 * (first + 127 - at % 128) + wave_sum);
        }
        bench.put("x", x);
        bench.put("y", std::vector<float>(256));
        bench.run({user_launch()});
        CHECK(bench.get<float>("y") == expected);
    }
}

TEST_CASE("a launch that does not suit its kernel is refused before it runs") {
    Bench bench(GENERATE(from_range(adapters())));
    bench.put("y", std::vector<int>(1));
    const std::string code = "__global__ void run(int* y, int64_t count) { *y = count; }";
    const auto refusal = [&](const Launch& launch, const std::string& cause) {
        CHECK_THROWS_WITH(bench.prepare({launch}), ContainsSubstring(cause));
    };
    refusal(launch_of(code, {BufferRef{"y"}}), "passes 1 arguments");
    refusal(launch_of(code, {BufferRef{"y"}, std::uint32_t{1}}), "argument 2 of the launch is a u32");
    refusal(launch_of("__global__ void other() {}"), "entry point run");

    Launch launch = launch_of(code, {BufferRef{"y"}, std::int64_t{5}}, 2048);
    refusal(launch, "a workgroup of [2048, 1, 1]");
    launch.workgroup = {1, 1, 1};
    launch.dynamic_shared_bytes = 1 << 20;
    refusal(launch, "dynamic shared memory");
    launch.dynamic_shared_bytes = bench.backend->info().shared_memory_bytes;
    bench.run({launch});
    CHECK(bench.get<int>("y").front() == 5);
}

TEST_CASE("timing runs the prelude before each sample and leaves it out") {
    Bench bench(GENERATE(from_range(adapters())));
    bench.put("y", std::vector<int>(2));
    const auto spin = [&](Index slot, std::int64_t cycles) {
        return bench.prepare({launch_of(R"(__global__ void run(int* runs, int64_t cycles) {
            for (const int64_t start = clock64(); clock64() - start < cycles;) {}
            ++*runs;
        })",
                                        {BufferRef{"y", 4 * slot}, cycles})});
    };
    const auto slow = spin(0, 1'000'000);
    const auto quick = spin(1, 0);
    bench.backend->run(std::array{slow.get(), quick.get()});
    std::vector<double> quick_times = bench.backend->time(*slow, *quick, 70);
    const std::vector<double> slow_times = bench.backend->time(*quick, *slow, 3);
    REQUIRE(quick_times.size() == 70);
    std::ranges::sort(quick_times);
    CHECK(quick_times[35] > 0);
    CHECK(quick_times[35] < std::ranges::min(slow_times) / 2);
    const std::vector<int> runs = bench.get<int>("y");
    CHECK(runs[0] == runs[1]);
    CHECK(runs[0] >= 74);
}

TEST_CASE("each sample is held back while it is queued, and one that blocks the host is not run again") {
    constexpr int samples = 6;
    Bench bench(GENERATE(from_range(adapters())));
    int calls = 0;
    int blocking_call = -1;
    std::chrono::duration<double> blocked_for{};
    const LibraryCall call{.enqueue = [&](std::span<void* const>, void*) {
        if (calls++ != blocking_call) return;
        const auto start = std::chrono::steady_clock::now();
        bench.backend->run({});
        blocked_for = std::chrono::steady_clock::now() - start;
    }};
    const auto nothing = bench.prepare({});
    const auto timed = bench.prepare({call});
    bench.backend->run(std::array{timed.get()});
    for (blocking_call = 0; blocking_call < samples; ++blocking_call) {
        calls = 0;
        CHECK(bench.backend->time(*nothing, *timed, samples).size() == samples);
        CHECK(calls == samples);
        CHECK(blocked_for.count() > 0.01);
    }
}

TEST_CASE("the cache follows the source, its headers and its macros, and survives damage") {
    Bench bench(adapters().back());
    bench.put("y", std::vector<int>(1));
    Launch launch =
        launch_of("#include \"a.h\"\n__global__ void main(int* y) { *y = A + B; }", {BufferRef{"y"}});
    launch.program.entry = "main";
    launch.program.headers = {{"a.h", "  # include <deep/b.h>"}, {"deep/b.h", "#define B 10"}};
    launch.program.defines["A"] = "1";
    const auto result = [&] {
        bench.backend = adapters().back().open();
        bench.run({launch});
        return bench.get<int>("y").front();
    };
    CHECK(result() == 11);

    const auto entry = std::filesystem::directory_iterator(code_cache_folder("hip"))->path();
    const auto written = std::filesystem::last_write_time(entry);
    CHECK(result() == 11);
    CHECK(std::filesystem::last_write_time(entry) == written);

    const std::string whole = read_file(entry, 1 << 20);
    std::string flipped = whole;
    flipped[flipped.size() / 2] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, whole.size() / 2), std::string()}) {
        write_file(entry, damaged);
        CHECK(result() == 11);
        CHECK(std::filesystem::file_size(entry) == whole.size());
        CHECK((read_file(entry, 1 << 20) != damaged));
    }

    launch.program.headers["deep/b.h"] = "#define B 20";
    CHECK(result() == 21);
    launch.program.defines["A"] = "2";
    CHECK(result() == 22);
    setenv("NNBENCH_CACHE_DIR", bench.cache.write("a-file", "").c_str(), 1);
    CHECK(result() == 22);
}

TEST_CASE("the cache key follows the compiler and its options") {
    const hip::Source source = hip::make_source(launch_of("code"), 32);
    const auto key = [&](const std::string& option, const std::string& identity) {
        return hip::cache_key(source, {.identity = identity, .options = {option}}).text();
    };
    CHECK(key("sm_90", "13.0") == key("sm_90", "13.0"));
    CHECK(key("sm_90", "13.0") != key("sm_80", "13.0"));
    CHECK(key("sm_90", "13.0") != key("sm_901", "3.0"));
}

TEST_CASE("cuDNN gives a plan or the reason why it cannot") {
    const auto kernel = std::ranges::find_if(registry().kernels, [](const Kernel& each) {
        return each.name == "cudnn" && std::ranges::contains(each.operations, "conv2d");
    });
    if (kernel == registry().kernels.end()) SKIP("convolution is not built");
    const Case problem = parse_case("conv2d n=1 c=8 k=8 size=6 filter=3 bias=1");
    CHECK(kernel->plan(problem, {.architecture = "gfx90a"}).error() == "needs an NVIDIA GPU");

    // With no NVIDIA GPU the search is given the emulator, on which cuDNN cannot start.
    const Adapter adapter = adapters().front();
    const Planned found = kernel->plan(problem, {.architecture = "sm_90"})->search(*adapter.open());
    if (found) {
        CHECK(adapter.info.architecture.starts_with("sm_"));
        CHECK(found->promise.accumulate == Precision::f32);
    } else {
        CHECK_THAT(found.error(),
                   ContainsSubstring("cuDNN cannot start") || ContainsSubstring("nnbench-cudnn.so"));
    }
}

TEST_CASE("the emulator shows what a GPU would not forgive") {
    Bench bench(adapters().back());
    bench.put("y", std::vector<float>(64));
    const auto run = [&](const std::string& body) {
        bench.run({launch_of("__global__ void run(float* y) {\n" + body + "}", {BufferRef{"y"}}, 64)});
    };
    CHECK_THROWS_WITH(run("*reinterpret_cast<float4*>(y + 1) = {};"),
                      ContainsSubstring("a misaligned access at mine.hip:2"));
    CHECK_THROWS_WITH(run("__shared__ float a[63]; a[threadIdx.x] = 1; *y = a[0];"),
                      ContainsSubstring("outside its array"));
    CHECK_THROWS_WITH(run("extern __shared__ float a[]; a[0] = 1;"),
                      ContainsSubstring("past the dynamic shared"));
    CHECK_THROWS_WITH(run("if (threadIdx.x == 0) *y = __shfl(1, 1); __syncthreads();"),
                      ContainsSubstring("only some lanes"));
    run("__shared__ float a[64]; a[threadIdx.x] = 1; y[threadIdx.x] = a[63 - threadIdx.x];");
    CHECK(std::ranges::count(bench.get<float>("y"), 1.0F) == 32);
}

}  // namespace
}  // namespace nnbench::test
