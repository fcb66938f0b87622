#include "faults/norm/faulty.hpp"
#include "faults/stale/epilogue.hpp"

namespace nnbench {

void register_faults_norm_stale(Registry& registry) {
    const Kernel right{.operations = {"layernorm-swish"}, .plan = std::bind_front(norm::plan_faulty, 0)};
    add_stale_faults(registry, "norm", right, "y");
}

}  // namespace nnbench
