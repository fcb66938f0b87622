#include <cmath>
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/backends/clock_monitor.hpp"
#include "harness/backends/vulkan/statistics.hpp"
#include "harness/timing/stopwatch.hpp"
#include "reports/profile_text.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::StartsWith;

struct ModelWork final : Executable {
    double time_us = 0;
};

/// A card whose clock wanders by several per cent, with noise and a rare disturbance. A launch takes as many
/// microseconds as it has workgroups.
class WanderingBackend final : public Backend {
public:
    [[nodiscard]] const DeviceInfo& info() const override { return info_; }
    std::unique_ptr<Buffer> allocate(Index /*bytes*/) override { return nullptr; }
    void precompile(std::span<const Launch* const> /*launches*/) override {}
    void run(std::span<Executable* const> /*sequence*/) override {}

    std::unique_ptr<Executable> prepare(std::span<const Step> steps, const Bindings& /*bindings*/) override {
        auto work = std::make_unique<ModelWork>();
        for (const Step& step : steps) work->time_us += static_cast<double>(std::get<Launch>(step).grid[0]);
        return work;
    }

    std::vector<double> time_parts(Executable& /*prelude*/, std::span<Executable* const> parts,
                                   int count) override {
        std::vector<double> times(count * parts.size());
        for (std::size_t index = 0; double& each : times) {
            Executable& timed = *parts[index++ % parts.size()];
            const double clock = 1 + 0.04 * std::sin(++samples_ / 100.0);
            const double disturbance = random_() % 50 == 0 ? 2 : 1;
            each = static_cast<ModelWork&>(timed).time_us * clock * disturbance * noise_(random_);
        }
        return times;
    }

    LaunchResources resources(const Launch& launch) override { return {.registers = launch.grid[1]}; }
    std::optional<ClockRate> clock_rate() override { return ClockRate{1500, 1500, {"power"}}; }

private:
    DeviceInfo info_{.vendor = Vendor::nvidia};
    std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed)
    std::normal_distribution<double> noise_{1, 0.005};
    int samples_ = 0;
};

TEST_CASE("samples in turn see 2% through a clock that wanders by 8%") {
    WanderingBackend backend;
    Stopwatch stopwatch(backend, {.cold_cache = false}, [] {});
    for (const Index new_us : {100, 102}) {
        const auto earlier = backend.prepare(std::array<Step, 1>{Launch{.grid = {100}}}, {});
        const auto later = backend.prepare(std::array<Step, 1>{Launch{.grid = {new_us}}}, {});
        for (int repeat = 0; repeat < 5; ++repeat) {
            const TimeRatio ratio =
                Stopwatch::time_in_turn(stopwatch.enter({}, {}, *earlier), stopwatch.enter({}, {}, *later));
            CHECK(std::abs(ratio.value - static_cast<double>(new_us) / 100) < 0.006);
            CHECK(ratio.high - ratio.low < 0.01);
        }
    }
}

TEST_CASE("a profile has each launch's time and resources, and the clock") {
    WanderingBackend backend;
    Stopwatch stopwatch(backend, {.cold_cache = false, .time_limit_seconds = 0.01}, [] {});
    const std::array<Step, 2> steps{Launch{.program = {.entry = "pack"}, .grid = {10, 24}},
                                    Launch{.program = {.entry = "multiply"}, .grid = {90, 200}}};
    const Timing whole = stopwatch.measure({}, {}, *backend.prepare(steps, {}));
    const Result result{.profile = stopwatch.profile({}, {}, steps, whole)};
    const StepProfile* slowest = slowest_step(result);
    REQUIRE(slowest != nullptr);
    CHECK(slowest->name == "multiply");
    CHECK(std::abs(slowest->median_us - 90) < 6);
    CHECK(slowest->resources.registers == 200);
    CHECK(profile_facts({.result = &result}).back().text == "1500 MHz, throttled by power");
    CHECK(Standing{.result = &result}.flags() == std::vector<std::string>{"throttled"});
}

TEST_CASE("the limit that binds is a roof, or else the likeliest cause") {
    const DeviceRecord device{.limits = {{"hip", {.copy_gbps = 1000, .f32_tflops = 10}}}};
    const auto limit = [&](double time_us, double bytes, double flops, LaunchResources resources = {}) {
        const Result result{.problem = {.flops = flops, .bytes = bytes},
                            .verdict = Verdict::pass,
                            .timing = Timing{.median_us = time_us},
                            .profile = Profile{.steps = {{"step", time_us, resources}}}};
        return describe_bottleneck({.result = &result, .device = &device, .rates = rates_of(result, device)});
    };
    CHECK_THAT(limit(100, 9e7, 1e6), StartsWith("memory bandwidth, at 90%"));
    CHECK_THAT(limit(100, 1e6, 8e8), StartsWith("arithmetic, at 80%"));
    CHECK_THAT(limit(3, 1e3, 1e3), StartsWith("probably launch overhead"));
    CHECK_THAT(limit(100, 1e6, 1e6, {.occupancy = 1, .waves = 0.01}),
               StartsWith("probably too few workgroups"));
    CHECK_THAT(limit(100, 1e6, 1e6, {.spill_bytes = 64}), StartsWith("probably spills"));
    CHECK_THAT(limit(100, 1e6, 1e6, {.occupancy = 0.1, .waves = 9}),
               StartsWith("probably latency, at low occupancy"));
}

TEST_CASE("Vulkan drivers' statistics are read by their own names") {
    const auto nvidia = vulkan::resources_from({{"Register Count", 65}, {"Local Memory Size", 16}}, 32, 64);
    CHECK(nvidia.registers == 65);
    CHECK(nvidia.spill_bytes == 16);
    CHECK(nvidia.occupancy == 28.0 / 64);
    const auto radv =
        vulkan::resources_from({{"VGPRs", 96}, {"Scratch size", 1024}, {"Subgroups per SIMD", 8}}, 64, 16);
    CHECK(radv.spill_bytes == 16);
    CHECK(radv.occupancy == 0.5);
    CHECK_FALSE(vulkan::resources_from({}, 8, 0).registers);
}

TEST_CASE("an AMD card's clock comes from sysfs") {
    const test::Scratch root;
    const DeviceInfo card{.pci_address = "0000:03:00", .vendor = Vendor::amd};
    CHECK_FALSE(clock_monitor_for(card, root.path())());
    root.write("sys/bus/pci/devices/0000:03:00.0/hwmon/hwmon4/freq1_input", "2100000000\n");
    CHECK(clock_monitor_for(card, root.path())().value_or(ClockRate{}).low_mhz == 2100);
}

}  // namespace
}  // namespace nnbench
