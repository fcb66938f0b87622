#include <catch2/catch_test_macros.hpp>

#include "harness/core/embedded.hpp"
#include "harness/user/spirv_module.hpp"

namespace nnbench {
namespace {

// The validation layer sees only the builds that lavapipe runs, and only once their constants are
// specialised.
TEST_CASE("every built-in shader is valid SPIR-V for Vulkan") {
    int shaders = 0;
    for (const EmbeddedFile& file : embedded_files()) {
        if (!file.path.ends_with(".spv")) continue;
        INFO(file.path);
        CHECK_NOTHROW(validate_spirv(file.bytes));
        ++shaders;
    }
    CHECK(shaders > 0);
}

}  // namespace
}  // namespace nnbench
