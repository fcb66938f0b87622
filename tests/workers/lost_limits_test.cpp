#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/run/runner.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

TEST_CASE("nothing is timed on a device whose limits could not be measured") {
    const test::Scratch folder;
    RunRequest request{.selection = {.specifications = {"sgd count=8 dtype=f32"}},
                       .device = "llvmpipe",
                       .worker = {.command = {"false"}},
                       .out = folder.path() / "results"};
    const auto run = [&] { return run_request(request, test::registry(), [](const Event& /*event*/) {}); };
    CHECK_THROWS_WITH(run(), Catch::Matchers::ContainsSubstring("without its limits"));
    request.settings.method.timed = false;
    CHECK(run().set.results.at(0).verdict == Verdict::crash);
}

}  // namespace
}  // namespace nnbench
