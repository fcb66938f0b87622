#include <cstdlib>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "harness/user/manifest.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

TEST_CASE("cooperative matrices need whole subgroups along the workgroup's first axis") {
    const test::Scratch folder;
    setenv("NNBENCH_CACHE_DIR", folder.path().c_str(), 1);
    folder.write("k.slang", R"(
        RWStructuredBuffer<float> y;
        [vk::constant_id(0)] const int X = 1;
        [numthreads(X, 2, 1)] void main() {
            let zeros = linalg.CoopMat<float, MemoryScope.Subgroup, 8, 8, linalg.CoopMatMatrixUse.MatrixAccumulator>(0.0);
            zeros.Store<linalg.CoopMatMatrixLayout.RowMajor>(y, 0, 8);
        })");
    const DeviceInfo device{.subgroup_size = 8,
                            .max_workgroup_size = 64,
                            .max_workgroup_shape = {64, 64, 64},
                            .max_bindings = 1,
                            .matrix_shapes = {{8, 8, 8}}};
    const auto launch = [&](const std::string& width) {
        const std::string manifest = fmt::format(
            "name = 'k'\nop = 'sgd'\nsource = 'k.slang'\ndtypes = ['f32']\n"
            "[[launch]]\nbuffers = ['w']\nconstants = [{}]\ngrid = [1]",
            width);
        const Kernel kernel = load_manifest(folder.write("k.toml", manifest), test::registry()).front();
        return std::get<Launch>(
            kernel.plan(test::parse_case("sgd count=64 dtype=f32"), device).value().steps.front());
    };
    CHECK(launch("16").full_subgroups);
    for (const char* width : {"4", "12"})
        CHECK_THROWS_WITH(launch(width),
                          Catch::Matchers::ContainsSubstring("a multiple of the subgroup size, which is 8"));
}

}  // namespace
}  // namespace nnbench
