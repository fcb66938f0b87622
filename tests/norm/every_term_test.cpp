#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"

namespace nnbench::test {
namespace {

/// The statistics of rows by Welford's method, which loses a tile's count with its values.
Outputs running_statistics(const Case& problem, const Tensors& inputs, DType arithmetic, IndexRange lost) {
    const auto rounded = [&](double value) { return round_to(arithmetic, value); };
    std::vector<double> row(problem.size("cols"));
    Outputs outputs;
    for (Index start = 0; start < inputs.at("x").elements(); start += std::ssize(row)) {
        inputs.at("x").load(start, row);
        double count = 0;
        double mean = 0;
        double squares = 0;
        for (Index at = 0; const double value : row) {
            if (const Index place = at++; place >= lost.begin && place < lost.end) continue;
            const double gap = rounded(value - mean);
            mean = rounded(mean + rounded(gap / ++count));
            squares = rounded(squares + gap * rounded(value - mean));
        }
        outputs["mean"].push_back(mean);
        outputs["rstd"].push_back(1 / std::sqrt(squares / count + problem.value("eps")));
    }
    return outputs;
}

TEST_CASE("one lost tile of a long group shows in its statistics") {
    const auto [keys, precision, tile] = GENERATE(table<std::string, Precision, Index>({
        {"rows=1 cols=100003 dtype=f32", Precision::f32, 16},
        {"rows=3 cols=131072 dtype=f16", Precision::f32, 16},
        {"rows=14 cols=40960 dtype=f16", Precision::f32, 16},
        {"rows=14 cols=20480 dtype=bf16", Precision::f32, 16},
        {"rows=2 cols=1000 dtype=f16", Precision::f16, 16},
    }));
    const Case problem = parse_case("layernorm-swish " + keys);
    const DType arithmetic = precision == Precision::f16 ? DType::f16 : DType::f32;
    const Index cols = problem.size("cols");
    std::vector<Trial> trials = trials_named(problem, {precision}, "spikes");
    if (trials.empty()) trials = trials_named(problem, {precision}, "hard");
    std::map<Index, std::set<Part>> wrong;
    for (const Trial& trial : trials) {
        const TrialJudge judge(problem, {precision}, trial);
        INFO(problem.specification() << ", " << trial.name);
        CHECK(judge.wrong_parts(running_statistics(problem, judge.inputs(), arithmetic, {})).empty());
        for (const Index first : {Index{0}, cols / 3, cols - tile})
            wrong[first].merge(judge.wrong_parts(
                running_statistics(problem, judge.inputs(), arithmetic, {first, first + tile})));
    }
    for (const auto& [first, parts] : wrong) {
        INFO(problem.specification() << ", from " << first);
        CHECK(parts.contains({"rstd", 0}));
        if (precision == Precision::f32) CHECK(parts.contains({"mean", 0}));
    }
}

TEST_CASE("hard data has a gamma and a beta of zero, and both ends of f16's range") {
    const Case problem = parse_case("layernorm-swish rows=7 cols=17 dtype=f16");
    const std::uint64_t seed = GENERATE(1, 2, 3);
    const Tensors inputs =
        problem.operation->make_inputs(problem, trials_named(problem, {}, "hard").front(), Noise(seed));
    const auto has = [&](const char* name, double low, double high) {
        std::vector<double> values(inputs.at(name).elements());
        inputs.at(name).load(0, values);
        return std::ranges::any_of(values, [&](double value) { return value >= low && value <= high; });
    };
    CHECK(has("gamma", 0, 0));
    CHECK(has("gamma", -2, -0.5));
    CHECK(has("beta", 0, 0));
    CHECK(has("x", 32768, 65504));
    CHECK(has("x", -65504, -32768));
}

}  // namespace
}  // namespace nnbench::test
