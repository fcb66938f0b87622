#include "reports/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/core/error.hpp"
#include "harness/core/random.hpp"
#include "reports/output.hpp"
#include "tests/reports/samples.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Each run shifts a result's samples together, which their own interval cannot show.
struct Simulation {
    double shortest_us = 20;
    double between_runs = 0.008;
    double timer_step_us = 0.032;
    int results = 100;

    /// Every tenth result is multiplied by `slowdown`.
    [[nodiscard]] ResultSet run(std::uint64_t seed, double slowdown = 1) const {
        constexpr int samples = 31;
        const Noise noise(seed);
        Index drawn = 0;
        std::vector<Result> all;
        for (int index = 0; index < results; ++index) {
            const double centre = shortest_us * std::pow(1.04, index) * (index % 10 == 0 ? slowdown : 1) *
                                  (1 + between_runs * noise.bell(drawn++));
            Timing timing;
            for (int sample = 0; sample < samples; ++sample) {
                const double time = centre * (1 + 0.01 * noise.bell(drawn++));
                timing.samples_us.push_back(std::round(time / timer_step_us) * timer_step_us);
            }
            std::ranges::sort(timing.samples_us);
            timing.low_us = timing.samples_us[9];
            timing.median_us = timing.samples_us[15];
            timing.high_us = timing.samples_us[21];
            all.emplace_back(timed(std::to_string(index), "vulkan.k", 1)).timing = timing;
        }
        return set_of(all);
    }
};

bool has_regression(const Comparison& comparison) {
    return std::ranges::any_of(comparison.changes, &Change::is_regression);
}

Change only_change(const Result& before, const Result& after, double threshold = 5) {
    return compare(set_of({before}), set_of({after}), threshold).changes.at(0);
}

Finding finding_at(double new_us, double threshold = 5, std::vector<double> remeasured_us = {}) {
    Result after = timed("a", "vulkan.k", new_us);
    after.timing->remeasured_us = std::move(remeasured_us);
    return only_change(timed("a", "vulkan.k", 100), after, threshold).finding;
}

}  // namespace

TEST_CASE("identical runs raise nothing, and a slowdown of 10% is always flagged") {
    const Simulation simulation;
    for (std::uint64_t seed = 0; seed < 30; seed += 3) {
        const ResultSet baseline = simulation.run(seed);
        CHECK(!has_regression(compare(baseline, simulation.run(seed + 1), 5)));
        for (const Change& change : compare(baseline, simulation.run(seed + 2, 1.1), 5).changes)
            REQUIRE(change.is_regression() == change.case_id.ends_with("0/f16"));
    }
}

TEST_CASE("the interval holds the true ratio on a device that is noisier than assumed") {
    const Simulation simulation{.between_runs = 0.018, .results = 200};
    int misses = 0;
    for (std::uint64_t seed = 0; seed < 10; seed += 2) {
        for (const Change& change : compare(simulation.run(seed), simulation.run(seed + 1), 5).changes)
            misses += change.ratio->low > 1 || change.ratio->high < 1 ? 1 : 0;
    }
    CHECK(misses <= 20);
}

TEST_CASE("a change in every result does not pass for noise") {
    const ResultSet baseline = Simulation().run(1);
    ResultSet slowed = baseline;
    Random random(Noise(2));
    for (Result& result : slowed.results) result.timing->median_us *= random.uniform(1.1, 2);
    CHECK(std::ranges::all_of(compare(baseline, slowed, 5).changes, &Change::is_regression));
}

TEST_CASE("one step of a coarse timer is no regression") {
    const Simulation simulation{
        .shortest_us = 3, .between_runs = 0.015, .timer_step_us = 1.024, .results = 50};
    int past_threshold = 0;
    for (std::uint64_t seed = 0; seed < 10; seed += 2) {
        const Comparison comparison = compare(simulation.run(seed), simulation.run(seed + 1), 5);
        CHECK(!has_regression(comparison));
        for (const Change& change : comparison.changes) past_threshold += change.ratio->value > 1.05 ? 1 : 0;
    }
    CHECK(past_threshold > 0);
}

TEST_CASE("a slowdown must be both significant and past the threshold") {
    CHECK(finding_at(104.5) == Finding::same);
    CHECK(finding_at(106) == Finding::slower);
    CHECK(finding_at(106, 10) == Finding::same);
    CHECK(finding_at(102, 1) == Finding::undecided);
    CHECK(finding_at(90) == Finding::faster);

    Result noisy = timed("a", "vulkan.k", 110);
    noisy.timing->low_us = 90;
    noisy.timing->high_us = 130;
    CHECK(only_change(timed("a", "vulkan.k", 100), noisy).finding == Finding::undecided);

    DeviceRecord cpu = card();
    cpu.is_cpu = true;
    const ResultSet on_cpu = set_of({timed("a", "vulkan.k", 100)}, cpu);
    CHECK(!has_regression(compare(on_cpu, set_of({timed("a", "vulkan.k", 110)}, cpu), 5)));
    CHECK(has_regression(compare(on_cpu, set_of({timed("a", "vulkan.k", 130)}, cpu), 5)));
    CHECK_THROWS_AS(finding_at(100, -1), RequestError);
    CHECK_THROWS_AS(finding_at(100, std::nan("")), RequestError);
}

TEST_CASE("suspects are judged by their new measurements") {
    const ResultSet before = set_of({timed("a", "k", 100), timed("b", "k", 100), timed("c", "k", 3),
                                     timed("d", "k", 3), peer("a", "torch.eager", 100)});
    const ResultSet after = set_of({timed("a", "k", 101), timed("b", "k", 120), timed("c", "k", 3.3),
                                    timed("d", "k", 2.9), peer("a", "torch.eager", 200)});
    CHECK(suspects_of(compare(before, after, 5), after) == std::vector<std::size_t>{1, 2});
    CHECK(finding_at(120, 5, {100, 101, 100.5}) == Finding::same);
    CHECK(finding_at(104, 5, {110, 111, 110}) == Finding::slower);
    CHECK(finding_at(120, 5, {99, 112, 125}) == Finding::undecided);
}

TEST_CASE("changed verdicts, and results on one side only, are listed") {
    const Result passing = timed("a", "k", 100);
    for (const Verdict verdict : {Verdict::fail, Verdict::crash, Verdict::timeout, Verdict::unsupported}) {
        Result other = ended("a", "k", verdict);
        CHECK(only_change(passing, other).is_regression());
        CHECK(only_change(other, passing).finding == Finding::fixed);
        other.is_peer = true;
        CHECK(!only_change(passing, other).is_regression());
    }

    Result untimed = timed("b", "k", 1);
    untimed.timing.reset();
    Result redefined = timed("c", "k", 900);
    redefined.problem.parameters["size"] = "24x24";
    const Comparison comparison =
        compare(set_of({passing, untimed, timed("c", "k", 100), timed("gone", "k", 1)}),
                set_of({passing, timed("b", "k", 9), redefined, timed("new", "k", 1)}), 5);
    CHECK(conclusion_of(comparison) == "2 regressions at a threshold of 5%");
    CHECK(describe_findings(comparison) == "1 missing, 1 redefined, 1 added, 1 same, 1 untimed");
    std::ostringstream text;
    print_comparison(text, comparison);
    CHECK_THAT(text.str(), ContainsSubstring("missing   blur/gone/f16/k"));
}

TEST_CASE("another device, driver or method is called out") {
    const ResultSet before = set_of({timed("a", "k", 100)});
    CHECK(compare(before, before, 5).warnings.empty());
    ResultSet after = set_of({timed("a", "k", 200)}, card("Other"));
    after.devices[0].drivers["vulkan"] = "2.0";
    after.method.time_limit_seconds = 9;
    const Comparison comparison = compare(before, after, 5);
    CHECK(has_regression(comparison));
    REQUIRE(comparison.warnings.size() == 3);
    CHECK(comparison.warnings[0] == "Different device: Card → Other.");
    CHECK(comparison.warnings[1] == "Different vulkan driver: 1.0 → 2.0.");
    CHECK_THAT(comparison.warnings[2], ContainsSubstring("or for 9 s"));
}

TEST_CASE("nnbench compare exits 0, 1 or 2") {
    const Scratch scratch;
    const Result unsupported = ended("u", "k", Verdict::unsupported);
    write_reports(set_of({timed("a", "k", 100), unsupported}), scratch.path() / "old");
    write_reports(set_of({timed("a", "k", 110)}), scratch.path() / "slow");
    write_reports(set_of({timed("b", "k", 100), unsupported}), scratch.path() / "other");

    CHECK(run_nnbench(scratch, {"compare", "old", "old/results.json"}).status == 0);
    CHECK(run_nnbench(scratch, {"compare", "old", "slow", "--threshold", "15"}).status == 0);
    const Outcome slow = run_nnbench(scratch, {"compare", "old", "slow", "--out", "gate"});
    CHECK(slow.status == 1);
    CHECK_THAT(slow.out, ContainsSubstring("1.100×") && ContainsSubstring("1 regression"));
    CHECK_THAT(scratch.read("gate/summary.md"), ContainsSubstring("**slower**"));
    CHECK_THAT(scratch.read("gate/junit.xml"), ContainsSubstring("<failure type=\"slower\""));
    CHECK_THAT(scratch.read("gate/report.html"), ContainsSubstring("1.100×"));

    const Outcome apart = run_nnbench(scratch, {"compare", "old", "other"});
    CHECK(apart.status == 2);
    CHECK_THAT(apart.err, ContainsSubstring("in common"));
    CHECK(run_nnbench(scratch, {"compare", "old"}).status == 2);
    CHECK(run_nnbench(scratch, {"compare", "old", "nowhere"}).status == 2);
    CHECK(run_nnbench(scratch, {"compare", "old", "slow", "--threshold", "much"}).status == 2);
    CHECK_THAT(run_nnbench(scratch, {"compare", "--help"}).out, ContainsSubstring("--threshold"));
}

}  // namespace nnbench::test
