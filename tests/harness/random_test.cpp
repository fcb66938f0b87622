#include "harness/core/random.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace nnbench {

TEST_CASE("both ways to draw an integer give the same one") {
    const std::uint32_t count = GENERATE(1U, 7U, 1U << 20, 0xffffffffU);
    const Noise noise(count);
    for (Index index = 0; index < 1000; ++index)
        REQUIRE(noise.below(index, count) == noise.integer(index, 0, Index{count} - 1));
}

}  // namespace nnbench
