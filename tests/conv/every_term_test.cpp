#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "references/algorithms.hpp"
#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"

namespace nnbench::test {

TEST_CASE("the trials with few weights leave no tile of a deep reduction without one") {
    const auto [promise, series, taps_in_tile] = GENERATE(table<Promise, std::string, Index>({
        {{Precision::f16}, "short-sums", 1},
        {{Precision::f16, algorithms::winograd_f2}, "sparse-integers", 9},
        {{Precision::f32, algorithms::winograd_f4}, "sparse", 9},
        {{Precision::f32, algorithms::fft}, "sparse", 9},
    }));
    const Index channels = promise.accumulate == Precision::f16 ? 8192 : 512;
    const Case problem = parse_case("conv2d n=1 k=3 size=3 filter=3 dtype=f16 c=" + std::to_string(channels));
    // Tiles of 16 channels, at one tap or at all.
    std::vector<bool> is_used(channels / 16 * 9 / taps_in_tile);
    for (const Trial& trial : trials_named(problem, promise, series)) {
        const Tensors inputs = problem.operation->make_inputs(problem, trial, Noise(1).stream(trial.name));
        const HostTensor& w = inputs.at("w");
        for (Index at = 0; at < w.elements(); ++at) {
            if (w[at] != 0)
                is_used[at / channels % 9 / taps_in_tile * (channels / 16) + at % channels / 16] = true;
        }
    }
    INFO(series);
    CHECK(std::ranges::count(is_used, false) == 0);
}

TEST_CASE("trained data has empty filters, and x, w and y near the top of the dtype's range") {
    const std::string dtype = GENERATE("f16", "f32");
    const Case problem = parse_case("conv2d n=3 c=7 k=7 size=6 filter=1x3 bias=1 dtype=" + dtype);
    const double top = dtype == "f16" ? 0x1p15 : 0x1p127;
    const auto is_near_top = [&](double value) {
        return std::abs(value) >= top && std::abs(value) < 2 * top;
    };
    std::set<std::string> seen;
    // Some seeds empty a whole tensor.
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
        const Tensors inputs =
            problem.operation->make_inputs(problem, trials_named(problem, {}, "trained").at(0), Noise(seed));
        for (const auto& [name, tensor] : inputs) {
            std::vector<double> values(tensor.elements());
            tensor.load(0, values);
            if (std::ranges::any_of(values, is_near_top)) seen.insert(name);
            for (Index first = 0; name == "w" && first < std::ssize(values); first += 21) {
                if (std::ranges::count(std::span(values).subspan(first, 21), 0) == 21)
                    seen.insert("empty filter");
            }
        }
        const Reference reference = problem.operation->reference(problem, inputs, Noise(1));
        const auto& y = reference.outputs[0].values;
        if (std::ranges::any_of(y, is_near_top)) seen.insert("y");
        CHECK(std::ranges::all_of(y, [&](double value) { return round_to(problem.dtype, value) == value; }));
    }
    CHECK(seen == std::set<std::string>{"x", "w", "bias", "y", "empty filter"});
}

}  // namespace nnbench::test
