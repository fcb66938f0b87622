#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/harness/f16_promise.hpp"
#include "tests/mlp/simulation.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

constexpr SimulatedMlp harshest_right_kernel{.rounding = SimulatedMlp::Rounding::truncate, .flushes = true};

/// Zeroes all of y, or the first layer's gradients.
Simulation run_without_first_layer(const Case& problem, SimulatedMlp kernel) {
    return [&problem, kernel](const Tensors& inputs) {
        Outputs outputs = kernel.run(problem, inputs);
        std::ranges::fill(outputs.at("y"), 0);
        std::fill_n(outputs.at("dw").begin(), problem.size("inputs") * problem.size("width"), 0);
        return outputs;
    };
}

TEST_CASE("every layer of a deep or narrow f16 network is checked") {
    const std::string keys =
        GENERATE("width=8 hidden=7", "width=8 hidden=128 bias=0",
                 "width=8 hidden=128 activation=leaky-relu last=sigmoid",
                 "width=8 hidden=64 activation=tanh weights=column", "width=8 hidden=64 activation=sigmoid",
                 "width=8 hidden=32 activation=sigmoid bias=0", "width=1 hidden=6 bias=0 last=relu",
                 "width=1 hidden=6 activation=leaky-relu bias=0");
    const std::string operation = GENERATE("mlp-infer", "mlp-train");
    const Case problem = parse_case(operation + " batch=21 inputs=3 outputs=3 dtype=f16 " + keys);
    INFO(problem.specification());
    CHECK(error_ratio(problem, harshest_right_kernel) <= 1);
    CHECK(worst_error_ratio(problem, run_without_first_layer(problem, {})) > 1.5);
}

TEST_CASE("the first layer of a deep network is checked under an f16 promise") {
    const std::string keys = GENERATE("batch=100 outputs=3 hidden=12", "batch=128 outputs=4 hidden=20",
                                      "batch=9 outputs=3 hidden=12 activation=sigmoid");
    const Case problem = parse_case("mlp-train inputs=8 width=16 dtype=f16 " + keys);
    const SimulatedMlp kernel{.accumulator = DType::f16};
    INFO(problem.specification());
    CHECK(keeps_f16_promise(problem, run_whole(problem, kernel)));
    CHECK_FALSE(keeps_f16_promise(problem, run_without_first_layer(problem, kernel)));
}

TEST_CASE("each layer's gradients are a part of their own") {
    const Case problem = parse_case("mlp-train batch=1 inputs=2 width=3 hidden=2 outputs=5");
    const Trial trial{"real", Trial::Kind::real};
    const Expectation expectation(problem, trial, seeded_inputs(problem, trial), Noise(1));
    CHECK(expectation.outputs()[1].parts == std::vector<IndexRange>{{0, 6}, {6, 15}, {15, 30}});
    CHECK(expectation.outputs()[2].parts == std::vector<IndexRange>{{0, 3}, {3, 6}, {6, 11}});
}

TEST_CASE("a last layer of many outputs raises no false alarm, and a single output counts") {
    const std::string keys =
        GENERATE("width=8 hidden=1 outputs=6000", "width=32 hidden=3 outputs=784",
                 "width=8 hidden=7 outputs=784", "width=8 hidden=2 outputs=784 last=sigmoid bias=0");
    const Case problem = parse_case("mlp-train batch=3 inputs=4 dtype=f16 " + keys);
    INFO(problem.specification());
    CHECK(error_ratio(problem, harshest_right_kernel) <= 1);
    CHECK(error_ratio(problem, {.unreturned_output = 32}) > 1.5);
}

TEST_CASE("a last activation that overflows is caught at any depth") {
    const std::string depth = GENERATE("hidden=2", "hidden=8", "hidden=12", "hidden=8 activation=tanh");
    const Case problem = parse_case("mlp-train batch=33 inputs=8 width=32 outputs=8 last=sigmoid " + depth);
    INFO(problem.specification());
    CHECK(error_ratio(problem, {}) <= 1);
    CHECK(error_ratio(problem, {.overflows = true}) > 1);
}

TEST_CASE("values that vanish below f32's range raise no false alarm") {
    const std::string keys =
        GENERATE("mlp-infer width=1 hidden=40 activation=leaky-relu",
                 "mlp-train width=2 hidden=48 activation=leaky-relu", "mlp-train width=8 hidden=1100");
    const Case problem = parse_case(keys + " batch=3 inputs=4 outputs=3 bias=0 dtype=f32");
    INFO(problem.specification());
    CHECK(error_ratio(problem, harshest_right_kernel) <= 1);
}

TEST_CASE("a network too deep for its precision is unsupported") {
    const auto is_checkable = [](const std::string& keys, Precision precision) {
        const Case problem = parse_case("mlp-infer batch=1 inputs=1 width=1 outputs=1 " + keys);
        const Kernel kernel{
            .plan = [&](const Case&, const DeviceInfo&) { return Plan{.promise = {precision}}; }};
        return plan_within_limits(kernel, problem, {.memory_bytes = 1 << 20}).has_value();
    };
    CHECK(is_checkable("hidden=128 dtype=f16", Precision::f32));
    CHECK(is_checkable("hidden=4096 dtype=f32", Precision::f32));
    CHECK_FALSE(is_checkable("hidden=129 dtype=f16", Precision::f32));
    CHECK_FALSE(is_checkable("hidden=65 dtype=f16 activation=tanh", Precision::f32));
    CHECK_FALSE(is_checkable("hidden=33 dtype=f16 activation=sigmoid bias=0", Precision::f32));
    CHECK(is_checkable("hidden=256 dtype=f32 activation=tanh", Precision::f32));
    CHECK_FALSE(is_checkable("hidden=257 dtype=f32 activation=tanh", Precision::f32));
    CHECK_FALSE(is_checkable("hidden=129 dtype=f32", Precision::tf32));
}

TEST_CASE("the per-sample kernel is unsupported with only the 16 KiB of shared memory that Vulkan assures") {
    const Case problem = parse_case("mlp-infer batch=1 inputs=1 width=1 hidden=1 outputs=1 dtype=f32");
    const Kernel& kernel = builtin_kernel(problem, "vulkan.per-sample");
    const auto plan_with = [&](Index bytes) {
        return kernel.plan(problem,
                           {.max_grid = {1, 1, 1}, .shared_memory_bytes = bytes, .memory_bytes = 1 << 20});
    };
    CHECK_FALSE(plan_with(16 << 10).has_value());
    CHECK(plan_with(17 << 10).has_value());
}

}  // namespace
}  // namespace nnbench::test
