#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/support/support.hpp"
#include "tests/support/trials.hpp"

namespace nnbench::test {

TEST_CASE("the exact trials of bf16 have a weight in every tile, and results that bf16 holds") {
    const Index channels = 4096;
    const std::string dtypes = GENERATE("dtype=bf16", "dtype=f32 dtype.y=bf16");
    const Case problem = parse_case("conv2d n=1 c=4096 k=1 size=4 filter=3 bias=1 " + dtypes);
    std::vector<bool> is_used(channels / 16 * 9);
    for (const Trial& trial : trials_named(problem, {}, "integers")) {
        const Tensors inputs = problem.operation->make_inputs(problem, trial, Noise(1).stream(trial.name));
        const HostTensor& w = inputs.at("w");
        for (Index at = 0; at < w.elements(); ++at) {
            if (w[at] != 0) is_used[at / 16] = true;
        }
        const Reference reference = problem.operation->reference(problem, inputs, Noise(1));
        for (const double value : reference.outputs[0].values) CHECK(round_to(DType::bf16, value) == value);
    }
    CHECK(std::ranges::count(is_used, false) == 0);
}

}  // namespace nnbench::test
