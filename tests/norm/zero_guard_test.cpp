#include "harness/verify/zero_guard.hpp"

#include <catch2/catch_test_macros.hpp>

#include "tests/support/support.hpp"

namespace nnbench::test {

TEST_CASE("a mean that f32 cannot tell from zero is an obstacle, unless the inputs are the user's") {
    const Case problem = parse_case("layernorm-swish rows=1 cols=3");
    Tensors inputs = allocate_inputs(problem);
    for (auto& [name, tensor] : inputs)
        tensor.generate([](Index at) { return at == 1 ? 1e-9 : 1.0 - static_cast<double>(at); });
    const auto objection = [&](const char* trial) {
        Expectation expectation(problem, {trial}, inputs, Noise(1));
        ZeroGuard guard;
        guard.add_trial(expectation, {});
        return guard.why_uncheckable({});
    };
    CHECK(objection("real") == "an f32 promise cannot be checked at this size: zeros in mean would pass");
    CHECK_FALSE(objection("your inputs"));
}

}  // namespace nnbench::test
