#include <cmath>
#include <numeric>

#include <catch2/catch_test_macros.hpp>

#include "harness/core/random.hpp"
#include "harness/timing/median.hpp"
#include "harness/timing/stopwatch.hpp"
#include "tests/harness/host_backend.hpp"

namespace nnbench {
namespace {

TEST_CASE("the median's interval has the ranks of the binomial tables") {
    for (const auto& [count, low] : {std::pair{6, 1}, {10, 2}, {20, 6}, {100, 40}}) {
        std::vector<double> samples(count);
        std::iota(samples.rbegin(), samples.rend(), 1);
        const Timing timing = summarise(samples, 0.02);
        CHECK(timing.median_us == (count + 1) / 2.0);
        CHECK(timing.low_us == low);
        CHECK(timing.high_us == count + 1 - low);
        CHECK(timing.samples_us == samples);
    }
    CHECK(summarise({5, 5, 5}, 0.02).noisy);
    CHECK_FALSE(summarise({5, 5, 5, 5, 5, 5}, 0.02).noisy);
}

TEST_CASE("the interval holds the true median of skewed samples 95 times in 100") {
    Random random(Noise(5));
    int held = 0;
    for (int trial = 0; trial < 1000; ++trial) {
        std::vector<double> samples(random.integer(6, 60));
        for (double& sample : samples) sample = std::exp(random.uniform(-3, 3));
        const Timing timing = summarise(samples, 0.02);
        held += timing.low_us <= 1 && 1 <= timing.high_us;
    }
    CHECK(held >= 950);
    CHECK(held < 990);
}

TEST_CASE("sampling stops at a tight interval, or marks the result noisy") {
    test::HostBackend backend;
    const auto nothing = backend.prepare({}, {});
    Stopwatch stopwatch(backend, {.cold_cache = false, .time_limit_seconds = 0.05}, [] {});
    Random random(Noise(6));

    backend.clock = [&] { return random.uniform(99.9, 100.1); };
    const Timing steady = stopwatch.measure({}, {}, *nothing);
    CHECK_FALSE(steady.noisy);
    CHECK(std::abs(steady.median_us - 100) < 0.1);
    CHECK(steady.samples_us.size() < 100);

    backend.clock = [&] { return random.uniform(10, 200); };
    CHECK(stopwatch.measure({}, {}, *nothing).noisy);
}

}  // namespace
}  // namespace nnbench
