#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/mlp/simulation.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"

namespace nnbench::test {
namespace {

TEST_CASE("a leaky ReLU that is written with an absolute value passes, and a wrong leak does not") {
    const std::string operation = GENERATE("mlp-infer", "mlp-train");
    const std::string keys = GENERATE("inputs=1 hidden=0", "inputs=3 hidden=1", "inputs=7 hidden=2 bias=0");
    const Case problem =
        parse_case(operation + " batch=99 width=4 outputs=5 activation=leaky-relu last=leaky-relu " + keys);
    INFO(problem.specification());
    CHECK(error_ratio(problem, {.leaks_by_abs = true}) <= 1);
    if (operation == "mlp-train") CHECK(error_ratio(problem, {.backward_leak = 0.0101}) > 1);
}

TEST_CASE("errors that a network lines up stay within the bounds") {
    // Bounds that take the units' errors to be independent fail each of these.
    const auto [keys, name, seed] = GENERATE(table<std::string, std::string, std::uint64_t>({
        {"batch=1 inputs=8 width=8 hidden=16 outputs=16 last=relu weights=column dtype=f16", "saturated", 51},
        {"batch=8 inputs=1 width=16 hidden=32 outputs=15 activation=identity last=relu weights=column "
         "dtype=f16",
         "saturated", 1322},
        {"batch=33 inputs=8 width=16 hidden=10 outputs=17 bias=0", "outliers", 1990},
        {"batch=31 inputs=4 width=16 hidden=4 outputs=63 last=relu bias=0 weights=column dtype=f16",
         "trained", 134},
    }));
    const Case problem = parse_case("mlp-train " + keys);
    const TrialJudge judge(problem, {}, {name, Trial::Kind::hard}, seed);
    const SimulatedMlp kernel{.rounding = SimulatedMlp::Rounding::truncate, .flushes = true};
    INFO(problem.specification());
    CHECK(judge.wrong_parts(kernel.run(problem, judge.inputs())).empty());
}

}  // namespace
}  // namespace nnbench::test
