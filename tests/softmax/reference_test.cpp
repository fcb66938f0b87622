#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "faults/softmax/faulty.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"
#include "tests/support/verdict.hpp"

namespace nnbench::test {
namespace {

enum class Method {
    three_passes,
    online,
    /// Scales x and the peak apart, and divides by way of the sum's logarithm.
    log_sum_exp,
};

/// With serial sums in f32, which leave out the columns `lost`.
Outputs simulate(const Case& problem, const Tensors& inputs, Method method, IndexRange lost = {}) {
    const auto scale = static_cast<float>(problem.value("scale"));
    const bool is_log = problem.value("log") != 0;
    const bool scales_first = method == Method::log_sum_exp;
    std::vector<double> y;
    std::vector<double> row(problem.size("cols"));
    for (Index start = 0; start < inputs.at("x").elements(); start += std::ssize(row)) {
        inputs.at("x").load(start, row);
        float peak =
            method == Method::online ? std::numeric_limits<float>::lowest() : float(std::ranges::max(row));
        const auto shifted = [&](float x) {
            return scales_first ? x * scale - peak * scale : (x - peak) * scale;
        };
        float sum = 0;
        for (Index column = 0; const float x : row) {
            if (const float old = std::exchange(peak, std::max(peak, x)); old != peak)
                sum *= std::exp(shifted(old));
            if (column < lost.begin || column >= lost.end) sum += std::exp2(shifted(x) * 1.442695F);
            ++column;
        }
        for (const float x : row) {
            const float logarithm =
                scales_first ? x * scale - (peak * scale + std::log(sum)) : shifted(x) - std::log(sum);
            y.push_back(is_log ? logarithm : scales_first ? std::exp(logarithm) : std::exp(shifted(x)) / sum);
        }
    }
    return {{"y", y}};
}

void check_right_kernels(const Case& problem) {
    for (const Method method : {Method::three_passes, Method::online, Method::log_sum_exp}) {
        INFO(problem.specification() << ", method " << static_cast<int>(method));
        CHECK(worst_error_ratio(problem, [&](const Tensors& in) { return simulate(problem, in, method); }) <
              1);
    }
}

TEST_CASE("serial f32 softmax stays within the bounds on random cases") {
    const Operation& operation = registry().operation("softmax");
    Random random{Noise(1)};
    for (int round = 0; round < 10; ++round) {
        const Parameters parameters = operation.random_parameters(random);
        check_right_kernels(
            make_case(operation, parameters, random.pick({DType::f16, DType::bf16, DType::f32})));
    }
}

TEST_CASE("serial f32 softmax stays within the bounds on long rows and far scales") {
    check_right_kernels(
        parse_case(GENERATE("softmax rows=8 cols=12000", "softmax rows=8 cols=99 scale=1000 log=1 dtype=f16",
                            "softmax rows=8 cols=99 scale=0.001 dtype=f16",
                            "softmax rows=8 cols=99 scale=1000 log=1 dtype=bf16")));
}

TEST_CASE("one lost tile of a long row shows") {
    const Case problem =
        parse_case(GENERATE("softmax rows=1 cols=5003 dtype=bf16",
                            "softmax rows=3 cols=5003 log=1 dtype=bf16", "softmax rows=9 cols=20001"));
    const Index cols = problem.size("cols");
    std::set<Index> shown;
    for (const Trial& trial : trials_named(problem, {}, "peaks")) {
        const TrialJudge judge(problem, {}, trial);
        for (const Index first : {Index{0}, cols / 3, cols - 16}) {
            if (!judge
                     .wrong_parts(
                         simulate(problem, judge.inputs(), Method::three_passes, {first, first + 16}))
                     .empty())
                shown.insert(first);
        }
    }
    INFO(problem.specification());
    CHECK(shown.size() == 3);
}

TEST_CASE("hard logits reach both far ends, and are masked") {
    const Case problem = parse_case("softmax rows=8 cols=17 dtype=f16");
    const Tensors inputs =
        problem.operation->make_inputs(problem, trials_named(problem, {}, "hard").front(), Noise(1));
    std::vector<double> x(inputs.at("x").elements());
    inputs.at("x").load(0, x);
    CHECK(std::ranges::max(x) >= 9990);
    CHECK(std::ranges::contains(x, -1e4));
    CHECK(std::isinf(std::ranges::min(x)));
}

TEST_CASE("the faulty softmax is right when no fault is planted") {
    const Kernel control{.name = "fault.none", .plan = std::bind_front(softmax::plan_faulty, 0)};
    const Case problem =
        parse_case(GENERATE("softmax rows=9 cols=259 scale=3", "softmax rows=9 cols=259 log=1"));
    CHECK(verdict_of(control, problem) == Verdict::pass);
}

}  // namespace
}  // namespace nnbench::test
