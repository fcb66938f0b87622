#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/mlp/simulation.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"

namespace nnbench::test {
namespace {

constexpr SimulatedMlp truncating_kernel{.rounding = SimulatedMlp::Rounding::truncate, .flushes = true};

TEST_CASE("right bf16 kernels pass on random networks, and zeros do not") {
    Random random(Noise(7));
    for (int round = 0; round < 40; ++round) {
        const Operation& operation = registry().operation(random.pick({"mlp-infer", "mlp-train"}));
        Parameters parameters = operation.random_parameters(random);
        for (const char* key : {"batch", "inputs", "width", "outputs"})
            parameters[key] = std::to_string(random.edgy_size(24));
        const Case problem = make_case(operation, parameters, DType::bf16);
        INFO(problem.specification());
        REQUIRE_FALSE(operation.why_uncheckable(problem, {}));
        CHECK(keeps_promise(problem, {}, run_whole(problem, truncating_kernel)));
        CHECK(refuses_zeros(problem, {}));
    }
}

TEST_CASE("every layer of the deepest checkable bf16 networks is checked") {
    const std::string keys = GENERATE("hidden=32 bias=0", "hidden=32 activation=leaky-relu last=sigmoid",
                                      "hidden=12 activation=tanh", "hidden=12 activation=sigmoid",
                                      "hidden=6 activation=sigmoid bias=0");
    const Case problem = parse_case("mlp-train batch=21 inputs=3 width=8 outputs=3 dtype=bf16 " + keys);
    INFO(problem.specification());
    CHECK_FALSE(problem.operation->why_uncheckable(problem, {}));
    CHECK(keeps_promise(problem, {}, run_whole(problem, truncating_kernel)));
    CHECK(refuses_zeros(problem, {}));
}

TEST_CASE("bf16 sums keep a bf16 promise and no other") {
    const std::string operation = GENERATE("mlp-infer", "mlp-train");
    const std::string keys = GENERATE("dtype=bf16 batch=64", "dtype=f32 batch=33 activation=tanh");
    const Case problem = parse_case(operation + " inputs=9 width=16 hidden=1 outputs=2 " + keys);
    const Simulation kernel = run_whole(problem, {.accumulator = DType::bf16});
    INFO(problem.specification());
    CHECK(keeps_promise(problem, {Precision::bf16}, kernel));
    CHECK(refuses_zeros(problem, {Precision::bf16}));
    CHECK_FALSE(keeps_promise(problem, {}, kernel));
}

TEST_CASE("a network's tensors may each have a dtype of their own") {
    const std::string keys = GENERATE(
        "mlp-infer dtype=f16 dtype.y=f32", "mlp-infer dtype=f32 dtype.y=bf16",
        "mlp-infer dtype=bf16 dtype.x=f16 dtype.b=f32", "mlp-train dtype=f32 dtype.x=f16 dtype.target=bf16",
        "mlp-train dtype=f16 dtype.w=f32", "mlp-train dtype=bf16 dtype.dw=bf16");
    const Case problem = parse_case(keys + " batch=64 inputs=9 width=12 hidden=2 outputs=4");
    INFO(problem.specification());
    CHECK(keeps_promise(problem, {}, run_whole(problem, truncating_kernel)));
    CHECK_FALSE(keeps_promise(problem, {}, run_whole(problem, {.lost_inputs = {8, 9}})));
}

TEST_CASE("f32 weights may be rounded to f16 only under a promise of f16 factors") {
    const Case problem =
        parse_case("mlp-train batch=64 inputs=9 width=12 hidden=2 outputs=4 activation=tanh dtype=f32");
    const Simulation kernel = run_whole(problem, {.narrows_factors = true});
    CHECK(keeps_promise(problem, {.factors = Precision::f16}, kernel));
    CHECK_FALSE(keeps_promise(problem, {}, kernel));
}

}  // namespace
}  // namespace nnbench::test
