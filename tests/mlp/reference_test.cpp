#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/harness/f16_promise.hpp"
#include "tests/mlp/simulation.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Rounding = SimulatedMlp::Rounding;

Case random_case(Random& random) {
    const Operation& operation = registry().operation(random.pick({"mlp-infer", "mlp-train"}));
    while (true) {
        Case problem =
            make_case(operation, operation.random_parameters(random), random.pick({DType::f16, DType::f32}));
        if (problem.flops < 4e5) return problem;
    }
}

TEST_CASE("a network's tensors and counts follow from its keys") {
    const Case problem =
        parse_case("mlp-train batch=10 inputs=2 width=64 hidden=4 outputs=3 last=Sigmoid dtype=f16");
    const Index weights = 2 * 64 + 3 * 64 * 64 + 64 * 3;
    CHECK(problem.tensor("dw").bytes() == 4 * weights);
    CHECK(problem.tensor("b").bytes() == 2 * (4 * 64 + 3));
    CHECK(problem.flops == 2 * 10 * (3 * weights - 2 * 64));
    CHECK(problem.value("last") == 3);
    CHECK_FALSE(problem.has_tensor("y"));
    const Case linear = parse_case("mlp-infer batch=10 inputs=5 width=99 hidden=0 outputs=3 bias=0");
    CHECK(linear.tensor("w").elements() == 15);
    CHECK_FALSE(linear.has_tensor("b"));
}

TEST_CASE("a bad network is refused with its cause") {
    const std::string start = "mlp-infer batch=4 inputs=2 width=8 hidden=2 outputs=2 ";
    CHECK_THROWS_WITH(parse_case(start + "activation=gelu"), ContainsSubstring("leaky-relu"));
    CHECK_THROWS_WITH(parse_case(start + "width=0"), ContainsSubstring("width must be at least 1"));
    CHECK_THROWS_WITH(parse_case(start + "width=1e9"), ContainsSubstring("overflows"));
    CHECK_THROWS_WITH(parse_case(start + "hidden=1e9"), ContainsSubstring("4096"));
}

TEST_CASE("the references agree with plain loops") {
    Random random(Noise(2));
    for (int round = 0; round < 40; ++round) {
        const Case problem = random_case(random);
        INFO(problem.specification());
        CHECK(largest_difference(problem, [&](const Tensors& inputs) {
                  return SimulatedMlp{.rounding = Rounding::none}.run(problem, inputs);
              }) < 1e-12);
    }
}

TEST_CASE("the gradients agree with finite differences of the loss") {
    const std::string keys = GENERATE("activation=relu", "activation=leaky-relu last=sigmoid weights=column",
                                      "activation=sigmoid last=tanh", "activation=tanh last=leaky-relu");
    const Case problem = parse_case("mlp-train batch=7 inputs=3 width=5 hidden=2 outputs=2 " + keys);
    Tensors inputs = problem.operation->make_inputs(problem, {"real"}, Noise(3));
    const auto outputs = [&] { return problem.operation->reference(problem, inputs, Noise(0)).outputs; };
    for (const Expected& gradient : outputs()) {
        if (gradient.tensor == "loss") continue;
        HostTensor& tensor = inputs.at(gradient.tensor.substr(1));
        for (Index at = 0; at < tensor.elements(); ++at) {
            const double middle = tensor[at];
            const auto probe = [&](double offset) {
                tensor.set(at, middle + offset);
                return std::pair{tensor[at], outputs().front().values[0]};
            };
            const auto [low, low_loss] = probe(-1e-6);
            const auto [high, high_loss] = probe(1e-6);
            tensor.set(at, middle);
            CHECK(std::abs((high_loss - low_loss) / (high - low) - gradient.values[at]) < 1e-6);
        }
    }
}

TEST_CASE("right kernels stay within the bounds, however they round") {
    Random random(Noise(4));
    for (int round = 0; round < 300; ++round) {
        const Case problem = random_case(random);
        const SimulatedMlp kernel{.rounding = random.pick({Rounding::nearest, Rounding::truncate}),
                                  .flushes = random.chance(0.5)};
        INFO(problem.specification() << ", round " << round);
        CHECK(error_ratio(problem, kernel) <= 1);
    }
}

TEST_CASE("exact data gives the same bits in f32 arithmetic as in f64") {
    const std::string keys = GENERATE("batch=64 inputs=9 width=33 hidden=3 outputs=4",
                                      "batch=16384 inputs=3 width=4 hidden=1 outputs=1",
                                      "batch=4 inputs=3000 width=1 hidden=1 outputs=2 bias=0",
                                      "batch=8 inputs=2 width=6 hidden=30 outputs=8 activation=identity");
    const Case problem = parse_case("mlp-train " + keys + GENERATE(" dtype=f16", " dtype=f32"));
    const Precision precision = GENERATE(Precision::f32, Precision::f16);
    const Trial trial = problem.operation->trials(problem, {precision}).front();
    REQUIRE(trial.kind == Trial::Kind::exact);
    const Tensors inputs = problem.operation->make_inputs(problem, trial, Noise(5));
    const Outputs actual = SimulatedMlp{.rounding = Rounding::truncate,
                                        .accumulator = precision == Precision::f16 ? DType::f16 : DType::f32}
                               .run(problem, inputs);
    INFO(problem.specification());
    CHECK(actual.at("loss").front() > 0);
    for (const Expected& expected : problem.operation->reference(problem, inputs, Noise(0)).outputs)
        CHECK(std::ranges::equal(actual.at(expected.tensor), expected.values));
}

TEST_CASE("an f16 promise is checked on a large batch, with or without exact data") {
    const std::string keys = GENERATE("outputs=4", "outputs=3", "outputs=3 activation=tanh bias=0");
    const Case problem = parse_case("mlp-train batch=32768 inputs=2 width=8 hidden=2 dtype=f16 " + keys);
    INFO(problem.specification());
    CHECK(std::ssize(outputs_checked_in_f16(problem)) == (problem.has_tensor("db") ? 3 : 2));
}

TEST_CASE("the exact trial checks every output of the headline networks under an f16 promise") {
    const std::string width = GENERATE("32", "64", "128");
    const Case problem =
        parse_case("mlp-train batch=256 inputs=32 hidden=3 outputs=16 dtype=f16 width=" + width);
    const Trial trial = problem.operation->trials(problem, f16_promise).front();
    REQUIRE(trial.kind == Trial::Kind::exact);
    Expectation expectation(problem, trial, seeded_inputs(problem, trial), Noise(1));
    for (std::size_t output = 0; output < expectation.outputs().size(); ++output)
        CHECK_FALSE(expectation.admits_zeros(output, f16_promise));
}

TEST_CASE("f16 sums over a few samples among zeros stay within the bounds") {
    const std::string keys =
        GENERATE("activation=relu", "activation=leaky-relu", "activation=tanh last=tanh");
    const Case problem =
        parse_case("mlp-train batch=1001 inputs=3 width=8 hidden=2 outputs=3 dtype=f16 " + keys);
    const auto keeps_promise = [&](const SimulatedMlp& kernel) {
        return keeps_f16_promise(problem, run_whole(problem, kernel));
    };
    INFO(problem.specification());
    CHECK(keeps_promise({.accumulator = DType::f16}));
    CHECK_FALSE(keeps_promise({.accumulator = DType::f16, .drops_last_sample = true}));
}

TEST_CASE("wrong kernels fail the bounds") {
    const std::string dtype = GENERATE(" dtype=f16", " dtype=f32");
    const auto fails = [&](const std::string& keys, const SimulatedMlp& kernel) {
        const Case problem = parse_case(keys + dtype);
        return error_ratio(problem, kernel) > 2 && error_ratio(problem, {}) < 1;
    };
    const std::string shape = " batch=301 inputs=7 width=12 hidden=2 outputs=3 ";
    CHECK(fails("mlp-train" + shape + "activation=leaky-relu", {.backward_leak = 0.001}));
    CHECK(fails("mlp-train" + shape, {.slope_at_zero = 1}));
    CHECK(fails("mlp-train" + shape, {.has_bias_gradient = false}));
    CHECK(fails("mlp-train" + shape + "activation=tanh", {.drops_last_sample = true}));
    CHECK(fails("mlp-train batch=20001 inputs=2 width=3 hidden=1 outputs=1", {.drops_last_sample = true}));
    CHECK(fails("mlp-train" + shape, {.accumulator = DType::f16}));
    CHECK(fails("mlp-infer" + shape + "activation=tanh", {.accumulator = DType::f16}));
    if (dtype == " dtype=f32")
        CHECK(fails("mlp-infer" + shape + "activation=sigmoid", {.narrows_factors = true}));
}

}  // namespace
}  // namespace nnbench::test
