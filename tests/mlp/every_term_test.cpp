#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/mlp/simulation.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"

namespace nnbench::test {
namespace {

/// What a kernel gets wrong in any of the trials that start with `prefix`.
std::set<Part> wrong_parts(const Case& problem, Precision precision, std::string_view prefix,
                           SimulatedMlp kernel) {
    kernel.accumulator = precision == Precision::f16    ? DType::f16
                         : precision == Precision::bf16 ? DType::bf16
                                                        : DType::f32;
    std::set<Part> wrong;
    const std::vector<Trial> trials = trials_named(problem, {precision}, prefix);
    REQUIRE_FALSE(trials.empty());
    for (const Trial& trial : trials) {
        const TrialJudge judge(problem, {precision}, trial);
        wrong.merge(judge.wrong_parts(kernel.run(problem, judge.inputs())));
    }
    return wrong;
}

TEST_CASE("one lost tile of samples shows in the loss and in every layer's gradients") {
    const auto [keys, precision] = GENERATE(table<std::string, Precision>({
        {"batch=13001 dtype=f32", Precision::f32},
        {"batch=13001 dtype=f16", Precision::f32},
        {"batch=13001 dtype=f32 activation=tanh", Precision::tf32},
        {"batch=13001 dtype=f16 activation=sigmoid last=sigmoid", Precision::f32},
        {"batch=3001 dtype=bf16", Precision::f32},
        {"batch=3001 dtype=bf16 activation=sigmoid last=sigmoid", Precision::f32},
        {"batch=1001 dtype=f16 activation=leaky-relu", Precision::f16},
    }));
    const Case problem = parse_case("mlp-train inputs=2 width=2 hidden=1 outputs=2 " + keys);
    INFO(problem.specification());
    const bool narrows = precision == Precision::tf32;
    CHECK(wrong_parts(problem, precision, "mirrored",
                      {.rounding = SimulatedMlp::Rounding::truncate,
                       .flushes = true,
                       .narrows_factors = narrows,
                       .scales_first = precision == Precision::f32})
              .empty());
    CHECK(wrong_parts(problem, precision, "mirrored",
                      {.narrows_factors = narrows, .lost_samples = {704, 720}}) ==
          std::set<Part>{{"loss", 0}, {"dw", 0}, {"dw", 1}, {"db", 0}, {"db", 1}});
}

TEST_CASE("every tile of a large batch has a residual in some trial") {
    const auto [batch, precision, tile] = GENERATE(table<Index, Precision, Index>(
        {{100'003, Precision::f32, 16}, {262'145, Precision::f32, 64}, {20'001, Precision::f16, 64}}));
    const Case problem =
        parse_case("mlp-train inputs=1 width=1 hidden=1 outputs=1 batch=" + std::to_string(batch));
    std::vector<bool> is_reached(ceil_div(batch, tile));
    for (const Trial& trial : trials_named(problem, {precision}, "mirrored")) {
        const Tensors inputs = problem.operation->make_inputs(problem, trial, Noise(1));
        const HostTensor& target = inputs.at("target");
        for (Index sample = 0; sample < batch; ++sample) {
            if (target[sample] != 0) is_reached[sample / tile] = true;
        }
    }
    CHECK(std::ranges::count(is_reached, false) == 0);
}

TEST_CASE("the exact trial takes the place of the mirrored ones only if it reaches every tile") {
    const Case problem = parse_case("mlp-train batch=131072 inputs=2 width=8 hidden=2 outputs=1");
    REQUIRE(trials_named(problem, {}, "mirrored").empty());
    const TrialJudge judge(problem, {}, trials_named(problem, {}, "exact").front());
    CHECK(judge.wrong_parts(SimulatedMlp{.lost_samples = {4096, 4128}}.run(problem, judge.inputs()))
              .contains({"loss", 0}));
    CHECK_FALSE(trials_named(problem, {Precision::f16}, "mirrored").empty());
}

TEST_CASE("one lost tile of a wide layer shows under an f16 promise") {
    const std::string keys =
        GENERATE("mlp-infer inputs=3001 width=4", "mlp-infer inputs=2 width=3001 activation=tanh",
                 "mlp-train inputs=3001 width=4 activation=leaky-relu");
    const Case problem = parse_case(keys + " batch=4 hidden=1 outputs=2 dtype=f16");
    INFO(problem.specification());
    CHECK(wrong_parts(problem, Precision::f16, "thin", {}).empty());
    CHECK_FALSE(wrong_parts(problem, Precision::f16, "thin", {.lost_inputs = {1024, 1040}}).empty());
}

TEST_CASE("one lost tile of a wide layer shows in bf16") {
    const std::string keys = GENERATE("mlp-infer inputs=2 width=3001", "mlp-train inputs=3001 width=4");
    const Case problem = parse_case(keys + " batch=4 hidden=1 outputs=2 activation=tanh dtype=bf16");
    INFO(problem.specification());
    CHECK(wrong_parts(problem, Precision::f32, "thin", {}).empty());
    CHECK_FALSE(wrong_parts(problem, Precision::f32, "thin", {.lost_inputs = {1024, 1040}}).empty());
}

}  // namespace
}  // namespace nnbench::test
