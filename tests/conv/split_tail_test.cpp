// The edge suite's small cases never fill a device, so they have no last wave to split.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include "harness/run/open_device.hpp"
#include "harness/verify/examination.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

Result examine(const Kernel& kernel, const Plan& plan, const Case& problem, Backend& backend) {
    Arena arena(backend, problem);
    const Trial real = problem.operation->trials(problem, {}).back();
    Expectation expectation(problem, real, problem.operation->make_inputs(problem, real, Noise(1)), Noise(2));
    Examination examination(kernel, plan, {}, [] {});
    examination.prepare(expectation);
    examination.finish(arena, expectation, nullptr);
    return examination.result();
}

TEST_CASE("the Vulkan GEMMs pass with whole tiles and split ones in one launch") {
    const std::string name = GENERATE("vulkan.coopmat", "vulkan.igemm");
    const std::string layer =
        GENERATE("conv2d n=1 c=128 k=40 bias=1", "conv2d n=2 c=256 k=42 groups=2 layout=first",
                 "conv2d-dgrad n=3 c=24 k=128");
    CAPTURE(name, layer);
    const auto with_height = [&](int height) {
        return test::parse_case(fmt::format("{} size={}x15 filter=3 pad=1 dtype=f16", layer, height));
    };
    const auto kernels = test::registry().kernels_for(*with_height(1).operation);
    const auto kernel = std::ranges::find(kernels, name, &Kernel::name);
    REQUIRE(kernel != kernels.end());

    OpenDevice device(*select_devices(find_devices(), "").front(), [](const Reply&) {});
    Backend& backend = device.backend(Api::vulkan);
    DeviceInfo small = backend.info();
    small.compute_units = 6;

    for (int height = 1; height <= 200; ++height) {
        const Case problem = with_height(height);
        const Planned plan = (*kernel)->plan(problem, small);
        if (!plan || !plan->note.contains("last tiles")) continue;
        CHECK(examine(**kernel, *plan, problem, backend).verdict == Verdict::pass);
        return;
    }
    FAIL("no height leaves a short last wave");
}

}  // namespace
}  // namespace nnbench
