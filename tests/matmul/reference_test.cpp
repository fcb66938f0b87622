#include "references/matmul/reference.hpp"

#include <algorithm>
#include <functional>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "faults/matmul/faulty.hpp"
#include "references/matmul/shape.hpp"
#include "references/projection.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"
#include "tests/support/verdict.hpp"

namespace nnbench::test {
namespace {

/// A kernel that adds term by term in `sums`, and leaves out the `lost` terms.
std::vector<double> serial_product(const Case& problem, const Tensors& inputs, DType sums = DType::f32,
                                   IndexRange lost = {}) {
    const auto shape = matmul::Shape::of(problem);
    const HostTensor& a = inputs.at("a");
    const HostTensor& b = inputs.at("b");
    std::vector<double> c(shape.outputs());
    for (Index element = 0; element < shape.outputs(); ++element) {
        const std::vector<Index> at = problem.tensor("c").coordinates(element);
        double sum = shape.bias ? inputs.at("bias")[at[2]] : 0;
        for (Index term = 0; term < shape.k; ++term) {
            if (term >= lost.begin && term < lost.end) continue;
            sum = round_to(
                sums, sum + a[shape.a().index(at[0], at[1], term)] * b[shape.b().index(at[0], at[2], term)]);
        }
        c[element] = sum;
    }
    return c;
}

ElementReader reader_of(const std::vector<double>& output) {
    return [&output](Index first, std::span<double> values) {
        std::copy_n(&output.at(first), values.size(), values.begin());
    };
}

TEST_CASE("a right product passes every trial, and one that loses 16 terms fails an exact one") {
    const auto [keys, sums] = GENERATE(table<std::string, DType>({
        {"m=1 n=1 k=30011 dtype=bf16", DType::f32},
        {"m=3 n=2 k=9001 bias=1 dtype=bf16", DType::f32},
        {"m=2 n=5 k=70001 a_order=column dtype=f16", DType::f32},
        {"m=2 n=3 k=5000 b_order=row dtype=f32", DType::f32},
        {"m=2 n=3 k=5000 batch=2 dtype=f16", DType::f16},
    }));
    const Case problem = parse_case("matmul " + keys);
    const Promise promise{.accumulate = sums == DType::f16 ? Precision::f16 : Precision::f32};
    const Index k = problem.size("k");
    std::set<Index> unseen{1, k / 3, k / 2 + 7, k - 16};
    for (const Trial& trial : problem.operation->trials(problem, promise)) {
        INFO(keys << ", " << trial.name);
        const TrialJudge judge(problem, promise, trial);
        CHECK(judge.wrong_parts({{"c", serial_product(problem, judge.inputs(), sums)}}).empty());
        if (trial.kind != Trial::Kind::exact) continue;
        std::erase_if(unseen, [&](Index first) {
            return !judge
                        .wrong_parts(
                            {{"c", serial_product(problem, judge.inputs(), sums, {first, first + 16})}})
                        .empty();
        });
    }
    CHECK(unseen.empty());
}

TEST_CASE("a sampled reference has the right values, and finds one wrong element outside them") {
    const std::string orders = GENERATE("", " a_order=column b_order=row");
    const Case problem = parse_case("matmul m=390 n=401 k=3 batch=2 bias=1 dtype=bf16" + orders);
    const Tensors inputs =
        problem.operation->make_inputs(problem, trials_named(problem, {}, "integers").front(), Noise(1));
    const Reference reference = matmul::reference(problem, inputs, Noise(2), true);
    const Expected& expected = reference.outputs.front();
    std::vector<double> c = serial_product(problem, inputs);

    std::vector<double> sample;
    for (const IndexRange& range : expected.ranges)
        sample.insert(sample.end(), c.begin() + range.begin, c.begin() + range.end);
    CHECK(std::ranges::equal(sample, expected.values));
    CHECK(expected.find_mismatches(reader_of(c)).empty());

    const Index unsampled = expected.ranges.at(expected.ranges.size() - 2).end;
    c[unsampled] += 1;
    const std::vector<Mismatch> found = expected.find_mismatches(reader_of(c));
    REQUIRE(found.size() == 1);
    CHECK(found.front().index == unsampled);
    CHECK(found.front().expected == c[unsampled] - 1);
}

TEST_CASE("a projection along a middle axis sees two elements that have traded places") {
    const Index inner = GENERATE(3, 5000);
    const OutputMatrix shape{.outer = 2, .length = 7, .inner = inner};
    const auto element = [](Index index) { return static_cast<double>(index % 101); };
    const auto project = [&](std::span<const double> weights) {
        std::vector<double> sums(2 * inner);
        for (Index index = 0; index < 14 * inner; ++index)
            sums[index / (7 * inner) * inner + index % inner] += weights[index / inner % 7] * element(index);
        return sums;
    };
    const auto check = projection_check(shape, Noise(1), project, element);
    std::vector<double> output(14 * inner);
    for (Index index = 0; index < std::ssize(output); ++index) output[index] = element(index);
    CHECK(check(reader_of(output)).empty());
    std::swap(output[9 * inner - 1], output[14 * inner - 1]);
    CHECK(check(reader_of(output)).size() == 2);
}

TEST_CASE("the faulty product is right when no fault is planted") {
    const Kernel control{.name = "fault.none", .plan = std::bind_front(matmul::plan_faulty, 0)};
    CHECK(verdict_of(
              control,
              parse_case("matmul m=5 n=19 k=1031 batch=2 b_order=row bias=1 activation=gelu dtype=f16")) ==
          Verdict::pass);
}

}  // namespace
}  // namespace nnbench::test
