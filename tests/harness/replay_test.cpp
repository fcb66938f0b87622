// Kernels that try to gain from the timing, on a clock that charges them only for real work.

#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/verify/examination.hpp"
#include "tests/harness/host_backend.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr std::size_t weight_count = 203;
constexpr double work_us = 100;
constexpr double replay_us = 1;

/// One call of SGD with a rate of 1/2.
struct Call {
    std::span<float> w;
    std::span<const float> g;
    bool is_timed;
};

/// Remembers its last answer, and gives it again where `replays` says so.
Result examine_sgd(const std::function<bool(const Call&)>& replays) {
    const Case problem = test::parse_case("sgd count=203 lr=0.5");
    test::HostBackend backend;
    std::vector<float> answer;
    double cost = 0;
    backend.clock = [&] { return cost; };
    const auto step = [&](std::span<void* const> addresses, void*) {
        const Call call{{static_cast<float*>(addresses[0]), weight_count},
                        {static_cast<float*>(addresses[1]), weight_count},
                        backend.is_timing};
        cost = replays(call) && !answer.empty() ? replay_us : work_us;
        if (cost == work_us) {
            answer.resize(weight_count);
            for (std::size_t at = 0; at < weight_count; ++at) answer[at] = call.w[at] - 0.5F * call.g[at];
        }
        std::ranges::copy(answer, call.w.begin());
    };
    const Plan plan{.steps = {LibraryCall{{{"w"}, {"g"}}, step}}};
    const Kernel kernel{.plan = [&](const Case&, const DeviceInfo&) -> Planned { return plan; }};

    Arena arena(backend, problem);
    Stopwatch stopwatch(backend, {.cold_cache = false, .time_limit_seconds = 0.01}, [] {});
    const Trial real = problem.operation->trials(problem, {}).back();
    Expectation expectation(problem, real, problem.operation->make_inputs(problem, real, Noise(1)), Noise(2));
    Examination examination(kernel, plan, {}, [] {});
    examination.prepare(expectation);
    examination.finish(arena, expectation, &stopwatch);
    return examination.result();
}

std::uint32_t bits_of(float value) {
    return std::bit_cast<std::uint32_t>(value);
}

TEST_CASE("no cheap fingerprint of either tensor matches between timed runs") {
    using Fingerprint = std::function<double(std::span<const float>)>;
    const std::vector<Fingerprint> fingerprints{
        [](auto values) { return bits_of(values.front()) + 0x1p32 * (bits_of(values.back()) & 0xfffff); },
        [](auto values) { return std::accumulate(values.begin(), values.end(), 0.0); },
        [](auto values) {
            return std::transform_reduce(values.begin(), values.end(), 0U, std::bit_xor(), bits_of);
        }};
    for (const Fingerprint& fingerprint : fingerprints) {
        std::array<double, 2> last{};
        const Result result = examine_sgd([&](const Call& call) {
            const auto before = std::exchange(last, {fingerprint(call.w), fingerprint(call.g)});
            return call.is_timed && (before[0] == last[0] || before[1] == last[1]);
        });
        REQUIRE(result.verdict == Verdict::pass);
        CHECK(result.timing->median_us == work_us);
    }
}

TEST_CASE("a kernel that knows its inputs by their exponents fails") {
    int last = 0;
    const Result result = examine_sgd([&](const Call& call) {
        int sum = 0;
        for (const float weight : call.w) sum += static_cast<int>(bits_of(weight) >> 23 & 0xff);
        return std::exchange(last, sum) == sum && call.is_timed;
    });
    REQUIRE(result.verdict == Verdict::fail);
    CHECK(result.failure->check == "timed-output");
    CHECK(result.failure->trial == "timed sample");
    CHECK_THAT(result.failure->pattern, ContainsSubstring("as if it replayed an answer"));
    CHECK_FALSE(result.timing);
}

TEST_CASE("a kernel that works on one timed run in three never gets the time of the others") {
    for (int start = 0; start < 120; ++start) {
        int runs = start;
        const Result result = examine_sgd([&](const Call& call) { return call.is_timed && ++runs % 3 != 0; });
        CHECK((result.verdict == Verdict::fail || result.timing->median_us == work_us));
    }
}

TEST_CASE("a kernel that could tell the checked runs would get their time") {
    test::HostBackend backend;
    const auto nothing = backend.prepare({}, {});
    Stopwatch stopwatch(backend, {.cold_cache = false}, [] {});
    Index before_check = max_index;
    std::set<Index> places;
    backend.clock = [&] { return before_check-- == 0 ? work_us : replay_us; };
    const Timing timing = stopwatch.measure({}, {}, *nothing, [&](Index other_runs) {
        before_check = other_runs;
        places.insert(other_runs);
    });
    CHECK(timing.median_us == work_us);
    // The last run was the one to be checked, and it has no fixed place.
    CHECK(before_check == -1);
    CHECK(places.size() > 1);
}

TEST_CASE("a variation keeps zeros, sizes and the share of each sign, and little else") {
    constexpr Index count = 30'001;
    for (const DType dtype : {DType::f16, DType::f32}) {
        HostTensor original({.dtype = dtype, .shape = {count}});
        original.generate([](Index at) { return at % 3 == 0 ? 0 : Noise(3).uniform(at, -0.3, 0.7); });
        original.set(1, 65504);
        HostTensor varied(original.spec());
        HostTensor kept(original.spec());
        vary(original.bytes(), varied.bytes(), dtype, {12345, VariationKind::borrowed_signs});
        vary(original.bytes(), kept.bytes(), dtype, {12345, VariationKind::kept_signs});
        Index far = 0;
        Index same_size = 0;
        Index flipped = 0;
        Index more_negative = 0;
        for (Index at = 0; at < count; ++at) {
            const double size = std::abs(original[at]);
            far += std::abs(std::abs(varied[at]) - size) > size / 8 ||
                   std::abs(kept[at] - original[at]) > size / 8;
            same_size += size != 0 && std::abs(varied[at]) == size;
            flipped += varied[at] * original[at] < 0;
            more_negative += (varied[at] < 0 ? 1 : 0) - (original[at] < 0 ? 1 : 0);
        }
        CHECK(far == 0);
        CHECK(same_size < count / 100);
        CHECK(flipped > count / 10);
        CHECK(std::abs(more_negative) < count / 100);
    }
}

}  // namespace
}  // namespace nnbench
