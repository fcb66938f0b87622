#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/cli/options.hpp"
#include "harness/run/runner.hpp"
#include "reports/results_folder.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

/// The first worker gives these replies and exits. The later ones are real.
RunOutcome run_after(const std::vector<Reply>& replies, std::vector<std::string> allow = {},
                     Filter filter = {}) {
    const test::Scratch folder;
    std::string bytes = encode(reply::Done{});
    for (const Reply& each : replies) bytes += encode(each);
    const std::string script = R"(if [ -e "$0" ]; then cat "$0"; rm "$0"; exit 3; fi; exec "$@")";
    RunRequest request{.selection = {.specifications = {"layernorm-swish rows=4 cols=64 dtype=f32"}},
                       .device = "llvmpipe",
                       .worker = {.command = {"sh", "-c", script, folder.write("replies", bytes),
                                              test::nnbench_path(), worker_flag}},
                       .out = folder.path() / "results"};
    request.settings.method.timed = false;
    request.filter = std::move(filter);
    request.gate.allow = std::move(allow);
    RunOutcome outcome = run_request(request, test::registry(), [](const Event& /*event*/) {});
    const Result stored = load_results(request.out).results.at(0);
    CHECK(stored.verdict == Verdict::pass);
    CHECK(stored.lost_worker.value_or(LostWorker{}).cause == "the worker exited with status 3");
    return outcome;
}

TEST_CASE("a worker that dies between two kernels, and not again, is a doubt") {
    const std::vector<Reply> after_a_kernel{reply::Running{"vulkan.generic"}, reply::Computing{}};
    const GateDecision decision = run_after(after_a_kernel).decision;
    REQUIRE(decision.exit_status() == 2);
    CHECK_THAT(decision.doubts.front().text,
               Catch::Matchers::ContainsSubstring("while no kernel was running"));
    CHECK(run_after(after_a_kernel, {"layernorm-swish/*"}).decision.exit_status() == 0);
    CHECK(run_after({reply::Computing{}}).decision.exit_status() == 0);
}

TEST_CASE("a harmless end does not clear a suspect one") {
    std::optional<LostWorker> record = LostWorker{"killed"};
    record_end(record, LostWorker{"aborted", true});
    record_end(record, LostWorker{"killed"});
    record_end(record, std::nullopt);
    CHECK(record.value_or(LostWorker{}).cause == "aborted");
}

TEST_CASE("a worker that dies after its last result is a doubt") {
    const Machine machine = find_devices();
    const Case problem = test::parse_case("layernorm-swish rows=4 cols=64");
    const Result passed{.problem = record_of(problem),
                        .kernel = "vulkan.generic",
                        .device = select_devices(machine, "llvmpipe").front()->name,
                        .verdict = Verdict::pass};
    const RunOutcome outcome =
        run_after({reply::Running{passed.kernel}, passed}, {}, {.include = {"*/vulkan.generic"}});
    CHECK(outcome.decision.exit_status() == 2);
}

TEST_CASE("a worker that crashes as it exits is a doubt, also if --allow names its last case") {
    const test::Scratch folder;
    RunRequest request{
        .selection = {.specifications = {"mlp-infer batch=8 inputs=4 width=16 hidden=1 outputs=2 dtype=f32",
                                         "mlp-infer batch=8 inputs=4 width=32 hidden=1 outputs=2 dtype=f32"}},
        .device = "llvmpipe",
        .worker = {.command = {"sh", "-c", R"("$0" "$@"; kill -ABRT $$)", test::nnbench_path(), worker_flag}},
        .out = folder.path()};
    request.settings.method.timed = false;
    request.filter.include = {"*/vulkan.per-sample"};
    request.gate.allow = {"*width32*"};
    const RunOutcome outcome = run_request(request, test::registry(), [](const Event& /*event*/) {});
    CHECK(outcome.decision.exit_status() == 2);
    const std::vector<Result> stored = load_results(request.out).results;
    CHECK(stored.at(0).verdict == Verdict::pass);
    CHECK(stored.at(0).has_suspect_worker());
    CHECK(stored.at(1).allowed);
}

}  // namespace
}  // namespace nnbench
