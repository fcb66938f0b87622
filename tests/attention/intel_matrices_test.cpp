#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "harness/user/shader.hpp"
#include "harness/user/shader_limits.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

TEST_CASE("attention is planned within the limits of a device that has only 8x8x16 matrices") {
    const DeviceInfo device{.name = "an Intel card",
                            .vendor = Vendor::intel,
                            .compute_units = 32,
                            .subgroup_size = GENERATE(8, 16, 32),
                            .max_workgroup_size = 1024,
                            .max_workgroup_shape = {1024, 1024, 1024},
                            .max_grid = {65535, 65535, 65535},
                            .shared_memory_bytes = 32768,
                            .max_argument_bytes = 128,
                            .matrix_shapes = {{8, 8, 16}}};
    const std::string dim = GENERATE("8", "40", "128");
    const Case problem =
        test::parse_case("attention batch=2 heads=4 queries=100 keys=100 dtype=f16 dim=" + dim);
    const auto kernels = test::registry().kernels_for(*problem.operation);
    const Planned plan =
        (*std::ranges::find(kernels, "vulkan.coopmat", &Kernel::name))->plan(problem, device);
    REQUIRE(plan.has_value());

    const Program& program = std::get<Launch>(plan->steps.front()).program;
    SpecializationConstants constants;
    for (const std::uint32_t word : program.constants) constants.emplace(constants.size(), word);
    CHECK(exceeded_shader_limit(Shader(program.code, program.entry), constants, device).value_or("") == "");
    // The tiles of the dim are whole products of 16 terms.
    CHECK(constants.at(3) * 8 == round_up(std::stol(dim), 16));
}

}  // namespace
}  // namespace nnbench
