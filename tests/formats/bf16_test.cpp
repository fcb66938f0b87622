#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "harness/io/npy.hpp"
#include "harness/suites/case_lists.hpp"
#include "harness/suites/selection.hpp"
#include "reports/comparison.hpp"
#include "reports/ranking.hpp"
#include "tests/reports/samples.hpp"
#include "tests/support/support.hpp"

namespace nnbench::test {
namespace {

using Catch::Matchers::ContainsSubstring;

std::set<DType> selected_dtypes(const CaseSelection& selection, const Registry& from) {
    std::set<DType> dtypes;
    for (const SelectedCase& each : select_cases(selection, from).cases) dtypes.insert(each.problem.dtype);
    return dtypes;
}

TEST_CASE("every suite has the same shapes in bf16 as in f16") {
    for (const std::string& suite : suite_names()) {
        const auto shapes = [&](DType dtype) {
            std::set<std::string> found;
            for (SelectedCase& each : select_cases({.suites = {suite}, .dtype = dtype}, registry()).cases) {
                CHECK(std::exchange(each.problem.dtype, DType::f32) == dtype);
                found.insert(each.problem.specification());
            }
            return found;
        };
        INFO(suite);
        CHECK(shapes(DType::bf16) == shapes(DType::f16));
    }
}

TEST_CASE("a case with no dtype sweeps bf16 only if a user's kernel for its operation takes it") {
    Registry own = registry();
    own.kernels.push_back({.name = "user.step", .operations = {"sgd"}, .dtypes = {DType::bf16}});
    const std::set usual{DType::f16, DType::f32};
    CHECK(selected_dtypes({.specifications = {"sgd count=1"}}, registry()) == usual);
    CHECK(selected_dtypes({.specifications = {"adam count=1"}}, own) == usual);
    CHECK(selected_dtypes({.specifications = {"sgd count=1"}}, own).size() == 3);
    CHECK(selected_dtypes({.specifications = {"sgd count=1 dtype=f16"}}, own) == std::set{DType::f16});
    CHECK(selected_dtypes({.random_count = 12}, registry()) == usual);
    CHECK(selected_dtypes({.random_count = 12}, own).contains(DType::bf16));
}

TEST_CASE("bf16 is dumped as float32, and float64 is rounded to it once") {
    const Scratch folder;
    const auto path = folder.path() / "x.npy";
    const TensorSpec spec{.name = "x", .dtype = DType::bf16, .shape = {3}};
    // By way of f32 the first would be a tie, and round down to even.
    write_npy(path, spec.shape, std::array{1 + 0x1p-8 + 0x1p-40, 1 + 0x1p-8, -0x1.fep127});
    const HostTensor tensor = read_npy(path, spec);
    write_npy(path, tensor);
    CHECK_THAT(folder.read("x.npy"), ContainsSubstring("'<f4'"));
    const HostTensor again = read_npy(path, {.name = "x", .shape = {3}});
    CHECK(again[0] == 1 + 0x1p-7);
    CHECK(again[1] == 1);
    CHECK(again[2] == -0x1.fep127);
}

Result promising(Result result, const Promise& promise, DType dtype = DType::f32) {
    result.promise = promise;
    result.problem.dtype = dtype;
    return result;
}

TEST_CASE("promises of f16 and bf16 have no order") {
    const auto part = GENERATE(&Promise::accumulate, &Promise::factors, &Promise::intermediates);
    Promise f16;
    Promise bf16;
    f16.*part = Precision::f16;
    bf16.*part = Precision::bf16;
    const auto finding = [](const Promise& before, const Promise& after) {
        return compare(set_of({promising(timed("a", "k", 900), before)}),
                       set_of({promising(timed("a", "k", 900), after)}), 5)
            .changes.front()
            .finding;
    };
    CHECK(finding(f16, bf16) == Finding::weakened);
    CHECK(finding(bf16, f16) == Finding::weakened);
    CHECK(finding({}, bf16) == Finding::weakened);
    CHECK(finding(bf16, {}) == Finding::same);

    const ResultSet set =
        set_of({promising(timed("a", "own", 700), bf16), promising(peer("a", "half", 800), f16),
                promising(peer("a", "single", 900), {})});
    const Ranking ranking = rank_cases(set).front();
    CHECK(std::ranges::all_of(ranking, &Standing::is_best));
    CHECK(ranking.front().result->kernel == "single");
    CHECK(ranking.back().best_peer->kernel == "single");
}

TEST_CASE("bf16 matrix work has the roof of f16, and roundings that it does not feel rank with f32") {
    const ResultSet set =
        set_of({promising(timed("a", "plain", 100), {}, DType::bf16),
                promising(timed("a", "idle", 200),
                          {.accumulate = Precision::tf32, .intermediates = Precision::bf16}, DType::bf16),
                promising(timed("a", "halves", 100), {.factors = Precision::f16}, DType::bf16)});
    const Ranking ranking = rank_cases(set).front();
    CHECK(ranking[0].rates.value().roofline_share == 0.5);
    CHECK(precision_name(ranking[1].precision) == "f32");
    CHECK(precision_name(ranking[2].precision) == "f16-factor");
}

TEST_CASE("a kernel that truncates to bf16 is told so, and passes once its manifest promises it") {
    const Scratch folder;
    folder.write("step.slang", R"(
        RWStructuredBuffer<float> w;
        StructuredBuffer<float> g;
        [numthreads(64, 1, 1)]
        void main(uniform uint count, uniform float lr, uint3 at : SV_DispatchThreadID) {
            if (at.x < count) w[at.x] -= lr * asfloat(asuint(g[at.x]) & 0xffff0000);
        })");
    const auto run = [&](const std::string& promise) {
        folder.write("step.toml", promise + R"(
            name = "step"
            op = "sgd"
            source = "step.slang"
            dtypes = ["f32"]
            [[launch]]
            buffers = ["w", "g"]
            scalars = ["count", "f32:lr"]
            grid = ["ceil(count / 64) "])");
        return run_nnbench(folder, {"--kernel", "step.toml", "--case", "sgd count=500", "--filter",
                                    "*/user.*", "--verify-only", "--shrink", "0", "--out", "out"});
    };
    const Outcome unpromised = run("");
    CHECK(unpromised.status == 1);
    CHECK_THAT(unpromised.out, ContainsSubstring("as if rounded to bf16"));
    const Outcome promised = run("intermediates = 'bf16'");
    CHECK(promised.status == 0);
    CHECK_THAT(promised.out, ContainsSubstring("ranked apart, at bf16-intermediate precision"));
    CHECK_THAT(folder.read("out/results.csv"), ContainsSubstring(",f32,bf16,"));
}

}  // namespace
}  // namespace nnbench::test
