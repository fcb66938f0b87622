#include "harness/core/registry.hpp"
#include "harness/user/compile_command.hpp"
#include "harness/user/starter.hpp"

namespace nnbench {

void register_harness_user(Registry& registry) {
    registry.commands.push_back(
        {.name = "new",
         .description = "Write a working kernel and manifest to start from: new OP NAME",
         .run = run_new_command});
    registry.commands.push_back(
        {.name = "example",
         .description = "Write one of the example kernels and its manifest: example NAME",
         .run = run_example_command});
    registry.commands.push_back(
        {.name = "compile",
         .description =
             "Compile your kernels with no GPU, and show their registers and spills: compile MANIFEST...",
         .run = run_compile_command});
}

}  // namespace nnbench
