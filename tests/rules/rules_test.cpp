#include <functional>
#include <map>

#include <Eigen/Core>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "cases/capacity.hpp"
#include "references/rules/contraction.hpp"
#include "references/rules/map.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

constexpr NumberFormat single = format_of(DType::f32);

struct RuledFunction {
    std::function<rules::Bounded<>(rules::Bounded<>)> rule;
    std::function<float(float)> kernel;
};

float logistic(float x) {
    return 1 / (1 + std::exp(-x));
}

std::map<std::string, RuledFunction> ruled_functions() {
    using namespace rules;
    const auto positive = [](auto x) { return add(single, multiply(single, x, x), exact(0.5)); };
    return {
        {"scale", {[](auto x) { return scale(single, x, 0.3); }, [](float x) { return 0.3F * x; }}},
        {"divide",
         {[=](auto x) { return divide(single, subtract(single, x, exact(1.0)), positive(x)); },
          [](float x) { return (x - 1) / (x * x + 0.5F); }}},
        {"rsqrt",
         {[=](auto x) { return rsqrt(single, positive(x)); },
          [](float x) { return 1 / std::sqrt(x * x + 0.5F); }}},
        {"log",
         {[=](auto x) { return log(single, positive(x)); }, [](float x) { return std::log(x * x + 0.5F); }}},
        {"exp", {[](auto x) { return exp(single, x); }, [](float x) { return std::exp2(x * 1.442695F); }}},
        {"relu", {[](auto x) { return relu(x); }, [](float x) { return std::max(x, 0.0F); }}},
        {"sigmoid", {[](auto x) { return sigmoid(single, x); }, logistic}},
        {"swish", {[](auto x) { return swish(single, x); }, [](float x) { return x * logistic(x); }}},
        {"swish_slope",
         {[](auto x) { return swish_slope(single, x); },
          [](float x) { return logistic(x) * (1 + x * (1 - logistic(x))); }}},
        {"gelu",
         {[](auto x) { return gelu(single, x); },
          [](float x) { return x * (1 + std::erf(x * 0.70710678F)) / 2; }}},
        {"gelu_tanh",
         {[](auto x) { return gelu_tanh(single, x); },
          [](float x) { return x * (1 + std::tanh(0.79788456F * (x + 0.044715F * x * x * x))) / 2; }}}};
}

TEST_CASE("each map rule covers f32 arithmetic on any argument within its error, and little more") {
    const double error = GENERATE(0.0, 0x1p-6);
    for (const auto& [name, function] : ruled_functions()) {
        double worst = 0;
        for (Index step = -1000; step <= 1000; ++step) {
            const double x = static_cast<double>(step) / 64;
            const rules::Bounded<> ruled = function.rule({x, error});
            for (const double seen : {x - error, x, x + error}) {
                const double actual = std::abs(function.kernel(static_cast<float>(seen)) - ruled.value);
                if (actual > 0) worst = std::max(worst, actual / ruled.error);
            }
        }
        INFO(name << " with an error of " << error);
        CHECK(worst <= 1);
        if (error > 0) CHECK(worst > 0.5);
    }
}

TEST_CASE("the rules give an array what they give each of its elements") {
    const auto chain = [](const auto& values) {
        return rules::store(format_of(DType::f16),
                            rules::gelu(single, rules::load(format_of(DType::f16), values)));
    };
    const Eigen::ArrayXd values{{-3, -1e-5, 0, 0.7, 900}};
    const auto whole = chain(values);
    for (Index at = 0; at < values.size(); ++at)
        CHECK(std::abs(whole.error[at] / chain(values[at]).error - 1) < 1e-12);
}

TEST_CASE("a contraction allows narrowed factors only where the promise narrows them") {
    const auto narrowing = [](const Promise& promise, DType left, DType right) {
        return rules::Contraction(promise, left, right, 16).narrowing();
    };
    CHECK(narrowing({}, DType::bf16, DType::f32) == 0);
    CHECK(narrowing({Precision::tf32}, DType::bf16, DType::f32) == 0x1p-10);
    CHECK(narrowing({.factors = Precision::bf16}, DType::f16, DType::f32) == 0x1p-6);
    CHECK(narrowing({.factors = Precision::f16}, DType::bf16, DType::bf16) == 0);
}

TEST_CASE("a trial's name gives back the capacity that it was made for") {
    const Operation& operation = *registry().operations.front();
    Random random(Noise(1));
    const Case problem = make_case(operation, operation.random_parameters(random),
                                   GENERATE(DType::f16, DType::bf16, DType::f32), Layout::last);
    constexpr std::array precisions{Precision::bf16, Precision::f16, Precision::tf32, Precision::f32};
    for (std::size_t choice = 0; choice < 64; ++choice) {
        const Capacity capacity = Capacity::of(problem, Promise{.accumulate = precisions[choice % 4],
                                                                .factors = precisions[choice / 4 % 4],
                                                                .intermediates = precisions[choice / 16]});
        const Trial trial = trial_for(problem, capacity, {"data"});
        INFO(trial.name << " of choice " << choice);
        CHECK(Capacity::of(problem, trial) == capacity);
        CHECK(plain_name(trial.name) == "data");
    }
    CHECK(trial_for(problem, Capacity::of(problem, Promise{}), {"data"}).name == "data");
}

}  // namespace
}  // namespace nnbench::test
