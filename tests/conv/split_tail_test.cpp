// The edge suite's small cases never fill a device, so they have no last wave to split.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include "tests/support/support.hpp"
#include "tests/support/verdict.hpp"

namespace nnbench {
namespace {

TEST_CASE("the Vulkan GEMMs pass with whole tiles and split ones in one launch") {
    const std::string name = GENERATE("vulkan.coopmat", "vulkan.igemm");
    const std::string layer =
        GENERATE("conv2d n=1 c=128 k=40 bias=1", "conv2d n=2 c=256 k=42 groups=2 layout=first",
                 "conv2d-dgrad n=3 c=24 k=128");
    CAPTURE(name, layer);
    const auto with_height = [&](int height) {
        return test::parse_case(fmt::format("{} size={}x15 filter=3 pad=1 dtype=f16", layer, height));
    };
    Kernel on_six_units = test::builtin_kernel(with_height(1), name);
    on_six_units.plan = [plan = on_six_units.plan](const Case& problem, DeviceInfo device) {
        device.compute_units = 6;
        return plan(problem, device);
    };
    const Machine machine = find_devices();
    const OpenDevice device(*select_devices(machine, "").front(), [](const Reply&) {});

    for (int height = 1; height <= 200; ++height) {
        const Case problem = with_height(height);
        const Planned plan = on_six_units.plan(problem, device.adapter(Api::vulkan).info);
        if (!plan || !plan->note.contains("last tiles")) continue;
        CAPTURE(height);
        CHECK(test::verdict_of(on_six_units, problem) == Verdict::pass);
        return;
    }
    FAIL("no height leaves a short last wave");
}

}  // namespace
}  // namespace nnbench
