// The edge suite's small cases never fill a device, so they have no last wave to split.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include "harness/core/parallel.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

TEST_CASE("the Vulkan GEMMs pass with whole tiles and split ones in one launch") {
    const std::string kernel = GENERATE("coopmat", "igemm");
    // One row of tiles more than a wave of lavapipe's threads. A line of 15 takes half a tile of coopmat's.
    const int wave = 2 * thread_count();
    const int height = kernel == "coopmat" ? wave + 1 : wave * 128 / 15 + 1;
    const test::Scratch folder;
    const test::Outcome outcome = test::run_nnbench(
        folder,
        {"--device", "cpu", "--verify-only", "--out", "out", "--filter", "*/vulkan." + kernel, "--case",
         fmt::format("conv2d n=1 c=128 k=40 size={}x15 filter=3 pad=1 bias=1 dtype=f16", height)});
    CHECK(outcome.status == 0);
    CHECK(folder.read("out/results.json").contains("last tiles' reduction in 2 parts"));
}

}  // namespace
}  // namespace nnbench
