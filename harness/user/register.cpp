#include "harness/core/registry.hpp"
#include "harness/user/starter.hpp"

namespace nnbench {

void register_harness_user(Registry& registry) {
    registry.commands.push_back(
        {.name = "new",
         .description = "Write a working kernel and manifest to start from: new OP NAME",
         .run = run_new_command});
}

}  // namespace nnbench
