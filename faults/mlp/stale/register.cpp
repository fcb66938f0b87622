#include "faults/mlp/faulty.hpp"
#include "faults/stale/epilogue.hpp"

namespace nnbench {

void register_faults_mlp_stale(Registry& registry) {
    const Kernel right{.operations = {"mlp-infer"}, .plan = std::bind_front(mlp::plan_faulty, 0)};
    add_stale_faults(registry, "mlp", right, "y");
}

}  // namespace nnbench
