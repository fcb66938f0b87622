#include <catch2/catch_test_macros.hpp>

#include "faults/attention/faulty.hpp"
#include "harness/run/case_runner.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {

// A fault that is caught proves nothing if its shader is wrong anyway.
TEST_CASE("the faulty shader passes without its faults") {
    const Kernel kernel{.name = "fault.none",
                        .operations = {"attention"},
                        .plan = std::bind_front(attention::plan_faulty, 0)};
    std::vector<Result> results;
    OpenDevice device(*select_devices(find_devices(), "").front(), [&](const Reply& item) {
        if (const auto* result = std::get_if<Result>(&item)) results.push_back(*result);
    });
    for (const std::string keys : {"batch=1 heads=1 queries=1 keys=1 dim=1",
                                   "batch=2 heads=6 kv_heads=2 queries=70 keys=66 dim=7 causal=bottom-right",
                                   "batch=1 heads=1 queries=2 keys=12500 dim=32 dtype=f16"}) {
        run_case({.problem = parse_case("attention " + keys),
                  .kernels = {&kernel},
                  .settings = {.method = {.timed = false}}},
                 device);
    }
    REQUIRE(results.size() == 3);
    for (const Result& result : results) {
        INFO(result.reason);
        CHECK(result.verdict == Verdict::pass);
    }
}

}  // namespace nnbench::test
