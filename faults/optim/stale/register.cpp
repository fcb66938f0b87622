#include "faults/optim/faulty.hpp"
#include "faults/stale/epilogue.hpp"

namespace nnbench {

void register_faults_optim_stale(Registry& registry) {
    const Kernel right{.operations = {"sgd"}, .plan = std::bind_front(optim::plan_faulty, 0)};
    add_stale_faults(registry, "optim", right, "w", Role::state);
}

}  // namespace nnbench
