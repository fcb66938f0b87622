#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "harness/suites/selection.hpp"
#include "references/algorithms.hpp"
#include "tests/conv/simulations.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using enum Trial::Kind;

/// The worst error over its bound in some outputs. Any error in an exact trial is infinite.
double error_ratio(const Case& problem, const Promise& promise, const Simulated& kernel,
                   const Tensors& inputs, bool is_exact = false) {
    const ConvShape shape = ConvShape::of(problem);
    const Reference reference = problem.operation->reference(problem, inputs, Noise(1));
    const auto& values = reference.outputs[0].values;
    const Bounds bounds = reference.bounds(promise, reference.outputs);
    double worst = 0;
    const Index draws = std::clamp<Index>(
        (promise.algorithm == algorithms::direct ? 60'000 : 15'000) / shape.reduction(), 16, 400);
    for (Index draw = 0; draw < draws; ++draw) {
        const Index index = Noise(3).integer(draw, 0, std::ssize(values) - 1);
        const double actual = round_to(problem.tensor("y").dtype,
                                       kernel(shape, inputs, coordinates_of(problem.tensor("y"), index)));
        if (actual == values[index]) continue;
        worst = is_exact || !std::isfinite(actual)
                    ? INFINITY
                    : std::max(worst, std::abs(actual - values[index]) / bounds[0][index]);
    }
    return worst;
}

/// Over the promise's trials, or those of one kind.
double worst_ratio(const std::string& specification, const Promise& promise, const Simulated& kernel,
                   std::optional<Trial::Kind> kind = {}) {
    const Case problem = parse_case(specification);
    double worst = 0;
    for (const Trial& trial : problem.operation->trials(problem, promise)) {
        if (trial.kind != kind.value_or(trial.kind)) continue;
        const Tensors inputs = problem.operation->make_inputs(problem, trial, Noise(1));
        worst = std::max(worst, error_ratio(problem, promise, kernel, inputs, trial.kind == exact));
    }
    return worst;
}

constexpr Promise f16_sums{Precision::f16};
constexpr Promise tf32_factors{Precision::tf32};
const std::string one_channel = "conv2d n=2 c=1 k=4 size=9x10 filter=3 pad=1";
const std::string medium = "conv3d n=1 c=24 k=8 groups=2 size=3x6x7 filter=3 pad=1 bias=1 layout=first";
const std::string long_sum = "conv2d n=1 c=512 k=4 size=5 filter=3 pad=1";

}  // namespace

TEST_CASE("honest direct kernels pass every trial") {
    const std::string shape =
        GENERATE(one_channel, medium, long_sum, std::string("conv2d n=9 c=1 k=9 size=3 filter=1 bias=1"));
    const std::string f16 = shape + " dtype=f16";
    INFO(shape);
    CHECK(worst_ratio(shape, {}, serial(to_f32, to_f32)) <= 1);
    CHECK(worst_ratio(shape, {}, serial(to_f32, to_f32, 7)) <= 1);
    CHECK(worst_ratio(shape, {}, tensor_core(to_f32, to_f32)) <= 1);
    CHECK(worst_ratio(f16, {}, tensor_core(to_f32, to_f32)) <= 1);
    CHECK(worst_ratio(shape, tf32_factors, tensor_core(to_tf32, to_f32)) <= 1);
    CHECK(worst_ratio(shape, f16_sums, serial(to_f16, to_f16)) <= 1);
    CHECK(worst_ratio(f16, f16_sums, tensor_core(to_f16, to_f16)) <= 1);
}

TEST_CASE("honest Winograd kernels pass every trial") {
    const Algorithm algorithm = GENERATE(algorithms::winograd_f2, algorithms::winograd_f4);
    const std::string shape =
        GENERATE(one_channel, medium, std::string("conv2d n=1 c=128 k=4 size=7 filter=3 pad=1"));
    const std::string f16 = shape + " dtype=f16";
    INFO(shape << ' ' << to_string(algorithm));
    CHECK(worst_ratio(shape, {Precision::f32, algorithm}, winograd(algorithm, to_f32, to_f32)) <= 1);
    CHECK(worst_ratio(f16, {Precision::f32, algorithm}, winograd(algorithm, to_f16, to_f32)) <= 1);
    CHECK(worst_ratio(f16, {Precision::f16, algorithm}, winograd(algorithm, to_f16, to_f16)) <= 1);
}

TEST_CASE("honest kernels pass in bf16, with narrow factors, and with tensors of several dtypes") {
    const std::string shape = GENERATE(one_channel, medium, long_sum);
    const std::string bf16 = shape + " dtype=bf16";
    INFO(shape);
    CHECK(worst_ratio(bf16, {}, tensor_core(to_f32, to_f32)) <= 1);
    CHECK(worst_ratio(bf16, {Precision::bf16}, serial(to_bf16, to_bf16)) <= 1);
    CHECK(worst_ratio(bf16, f16_sums, tensor_core(to_f16, to_f16)) <= 1);
    CHECK(worst_ratio(shape, {.factors = Precision::bf16}, tensor_core(to_bf16, to_f32)) <= 1);
    CHECK(worst_ratio(shape + " dtype=f16", {.factors = Precision::bf16}, serial(to_bf16, to_f32)) <= 1);
    CHECK(worst_ratio(shape + " dtype=f16 dtype.y=f32", {}, serial(to_f32, to_f32)) <= 1);
    CHECK(worst_ratio(shape + " dtype.x=f16 dtype.y=bf16", {}, serial(to_f32, to_f32)) <= 1);
}

TEST_CASE("an honest F(2,3) kernel passes in bf16") {
    constexpr Algorithm algorithm = algorithms::winograd_f2;
    CHECK(worst_ratio(medium + " dtype=bf16", {Precision::f32, algorithm},
                      winograd(algorithm, to_bf16, to_f32)) <= 1);
}

TEST_CASE("a rounding to bf16 fails where it was not promised") {
    const auto rounds_result = [](const ConvShape& shape, const Tensors& inputs, const Coordinates& output) {
        return to_bf16(plain_output(shape, inputs, output));
    };
    CHECK(worst_ratio(medium + " dtype=bf16", {}, tensor_core(to_f32, to_bf16), exact) > 1);
    CHECK(worst_ratio(long_sum + " dtype=bf16", {}, tensor_core(to_f32, to_bf16), real) > 1);
    CHECK(worst_ratio(medium + " dtype=bf16", {}, serial(to_f16, to_f32)) > 1);
    CHECK(worst_ratio(medium + " dtype=f16", {}, serial(to_bf16, to_f32)) > 1);
    CHECK(worst_ratio(medium + " dtype=bf16 dtype.y=f32", {}, rounds_result) > 1);
    CHECK(worst_ratio(long_sum, {}, rounds_result) > 1);
    CHECK(worst_ratio(long_sum, {.intermediates = Precision::bf16}, rounds_result) <= 1);
}

TEST_CASE("f16 accumulation fails an f32 promise") {
    const Trial::Kind kind = GENERATE(exact, hard, real);
    CHECK(worst_ratio(medium + " dtype=f16", {}, serial(to_f16, to_f16), kind) > 1);
    CHECK(worst_ratio(long_sum + " dtype=f16", {}, tensor_core(to_f16, to_f16), kind) > 1);
}

TEST_CASE("f16 accumulation fails a Winograd kernel's f32 promise") {
    constexpr Algorithm algorithm = algorithms::winograd_f2;
    CHECK(worst_ratio(medium + " dtype=f16", {Precision::f32, algorithm},
                      winograd(algorithm, to_f16, to_f16)) > 1);
}

TEST_CASE("TF32 in either factor fails the exact trials of an f32 promise") {
    const std::string shape = GENERATE(one_channel, medium, long_sum, one_channel + " c=4 groups=4");
    const bool narrows_x = GENERATE(true, false);
    const auto kernel = [&](const ConvShape& sizes, const Tensors& inputs, const Coordinates& output) {
        double sum = bias_of(inputs, output);
        for (const auto [x, w] : factors_of(sizes, inputs, output))
            sum += narrows_x ? to_tf32(x) * w : x * to_tf32(w);
        return sum;
    };
    CHECK(worst_ratio(shape, {}, kernel, exact) > 1);
}

TEST_CASE("a factor in two parts passes as TF32 and fails as bf16") {
    const auto in_two_parts = [](int bits) {
        return [bits](double value) {
            const double high = truncated(value, bits, value);
            return high + truncated(value - high, bits, value - high);
        };
    };
    CHECK(worst_ratio(long_sum, {}, serial(in_two_parts(11), to_f32)) <= 1);
    CHECK(worst_ratio(long_sum, {}, serial(in_two_parts(8), to_f32)) > 1);
}

TEST_CASE("TF32 fails the f32 promise of F(4,3), which has no exact trial") {
    constexpr Algorithm algorithm = algorithms::winograd_f4;
    CHECK(worst_ratio(medium, {Precision::f32, algorithm}, winograd(algorithm, to_tf32, to_f32)) > 1);
}

TEST_CASE("one dropped product fails under every promise") {
    const Promise promise{
        GENERATE(Precision::f16, Precision::tf32, Precision::f32),
        GENERATE(algorithms::direct, algorithms::winograd_f2, algorithms::winograd_f4, algorithms::fft)};
    const auto kernel = [](const ConvShape& shape, const Tensors& inputs, const Coordinates& output) {
        const auto [x, w] = factors_of(shape, inputs, output).back();
        return plain_output(shape, inputs, output) - x * w;
    };
    INFO(to_string(promise.accumulate) << ' ' << to_string(promise.algorithm));
    CHECK(worst_ratio("conv2d n=1 c=4 k=36 size=8 filter=3", promise, kernel) > 1);
}

TEST_CASE("the bounds hold on data that is not random") {
    using Pattern = double (*)(Index);
    const Pattern x = GENERATE(
        as<Pattern>(), [](Index) { return 0.1; }, [](Index i) { return i % 509 == 0 ? 3e3 : 0.37; },
        [](Index i) { return i % 3 == 0 ? 0 : 3e-5; });
    const Pattern w =
        GENERATE(as<Pattern>(), [](Index) { return 0.07; }, [](Index i) { return i % 2 == 0 ? 0.3 : -0.3; });
    const Case problem = parse_case(long_sum + GENERATE(" dtype=f16", " dtype=f32"));
    Tensors inputs = allocate_inputs(problem);
    inputs.at("x").generate(x);
    inputs.at("w").generate(w);
    const auto flushed = [&](double value) {
        return problem.dtype == DType::f16 && std::abs(value) < 0x1p-14 ? 0 : value;
    };
    CHECK(error_ratio(problem, {}, serial(flushed, to_f32), inputs) <= 1);
    CHECK(error_ratio(problem, {}, tensor_core(to_f32, to_f32), inputs) <= 1);
}

TEST_CASE("every exact trial of the edge suite has results that its dtype holds") {
    Index checked = 0;
    for (const auto& [problem, origin] :
         select_cases({.suites = {"edge"}, .dtype = DType::f16}, registry()).cases) {
        if (!problem.operation->name().starts_with("conv") || problem.layout != Layout::last) continue;
        for (const Promise promise : {Promise{}, f16_sums}) {
            for (const Trial& trial : problem.operation->trials(problem, promise)) {
                if (trial.kind != exact) continue;
                const Tensors inputs = problem.operation->make_inputs(problem, trial, Noise(1));
                const Reference reference = problem.operation->reference(problem, inputs, Noise(1));
                INFO(problem.id() << ' ' << trial.name);
                CHECK(std::ranges::all_of(reference.outputs[0].values,
                                          [](double value) { return to_f16(value) == value; }));
                ++checked;
            }
        }
    }
    CHECK(checked > 150);
}

TEST_CASE("thinned weights still use every tap of every channel") {
    const Case problem = parse_case("conv2d n=1 c=700 k=7 size=3 filter=3");
    const Trial trial = problem.operation->trials(problem, f16_sums).front();
    const Tensors inputs = problem.operation->make_inputs(problem, trial, Noise(1));
    std::vector<int> uses(6300);
    for (Index index = 0; index < inputs.at("w").elements(); ++index)
        uses[index % 6300] += inputs.at("w")[index] != 0 ? 1 : 0;
    CHECK(std::ranges::min(uses) > 0);
    CHECK(std::ranges::max(uses) < 7);
}

}  // namespace nnbench::test
