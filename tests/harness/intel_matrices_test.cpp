#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "harness/run/job.hpp"
#include "harness/user/shader.hpp"
#include "harness/user/shader_limits.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

DeviceInfo intel_card(int subgroup_size) {
    return {.name = "an Intel card",
            .vendor = Vendor::intel,
            .compute_units = 32,
            .subgroup_size = subgroup_size,
            .max_workgroup_size = 1024,
            .max_workgroup_shape = {1024, 1024, 1024},
            .max_grid = {65535, 65535, 65535},
            .shared_memory_bytes = 32768,
            .memory_bytes = Index{8} << 30,
            .max_argument_bytes = 128,
            .matrix_shapes = {{8, 8, 16}, {8, 8, 16, DType::f16}}};
}

Plan plan_of(const std::string& kernel, const std::string& text, const DeviceInfo& device) {
    const Case problem = test::parse_case(text + " dtype=f16");
    const Planned plan = test::builtin_kernel(problem, kernel).plan(problem, device);
    INFO((plan ? "" : plan.error()));
    REQUIRE(plan.has_value());
    return *plan;
}

TEST_CASE("the matrix kernels are planned within the limits of a device that has only 8x8x16 matrices") {
    const int subgroup_size = GENERATE(8, 16, 32);
    const auto [kernel, text] = GENERATE(table<std::string, std::string>({
        {"vulkan.coopmat", "attention batch=2 heads=4 queries=100 keys=100 dim=8"},
        {"vulkan.coopmat", "attention batch=2 heads=4 queries=100 keys=100 dim=40"},
        {"vulkan.coopmat", "attention batch=2 heads=4 queries=100 keys=100 dim=128"},
        {"vulkan.coopmat", "matmul m=300 n=200 k=136"},
        {"vulkan.coopmat", "conv2d n=2 c=48 k=40 size=20 filter=3 pad=1 layout=last"},
        {"vulkan.coopmat", "conv2d-dgrad n=2 c=48 k=40 size=20 filter=3 pad=1 layout=last"},
        {"vulkan.coopmat", "conv2d-wgrad n=2 c=48 k=40 size=20 filter=3 pad=1 layout=last"},
        {"vulkan.grouped", "conv2d n=2 c=48 k=48 groups=6 size=20 filter=3 pad=1 layout=last"},
        {"vulkan.coopmat", "mlp-infer batch=1000 inputs=32 width=64 hidden=3 outputs=16"},
        {"vulkan.coopmat", "mlp-train batch=1000 inputs=32 width=32 hidden=2 outputs=16"},
    }));
    // A stage of wgrad has a pixel for each lane, and must hold a whole product.
    DeviceInfo device = intel_card(std::max(subgroup_size, text.contains("wgrad") ? 16 : 8));
    // The convolutions need more push constants than Vulkan guarantees.
    if (text.starts_with("conv")) device.max_argument_bytes = 256;
    CAPTURE(kernel, text, device.subgroup_size);
    const Plan plan = plan_of(kernel, text, device);

    for (const Launch* launch : launches_of(plan)) {
        const Program& program = launch->program;
        SpecializationConstants constants;
        for (const std::uint32_t word : program.constants) constants.emplace(constants.size(), word);
        const auto exceeded = exceeded_shader_limit(Shader(program.code, program.entry), constants, device);
        INFO(exceeded.value_or(""));
        CHECK_FALSE(exceeded.has_value());
    }
}

TEST_CASE("attention on 8x8x16 matrices cuts its dim into whole products of 16 terms") {
    const Index dim = GENERATE(8, 40, 128);
    const int subgroup_size = GENERATE(8, 16, 32);
    const Plan plan =
        plan_of("vulkan.coopmat", "attention batch=2 heads=4 queries=100 keys=100 dim=" + std::to_string(dim),
                intel_card(subgroup_size));
    CHECK(launches_of(plan).front()->program.constants.at(3) * Index{8} == round_up(dim, 16));
}

}  // namespace
}  // namespace nnbench
