#include <array>
#include <string>

#include "faults/optim/faulty.hpp"
#include "faults/shape_fault.hpp"

namespace nnbench {
namespace {

constexpr auto optim_shape_faults = std::to_array<ShapeFault>({
    {"optim-aligned-grid", "sgd", FaultKind::aligned_only,
     "takes only whole vectors, and ignores those past one grid axis",
     [](const Case& problem) { return capped(problem, "count", Index{4} * 65'535); },
     [](const Case& problem) { return problem.size("count") % 4 == 0; }},
    {"optim-no-momentum-decay", "adam", FaultKind::key_pair, "its path for a beta1 of 0 has no decay",
     [](const Case& problem) {
         return problem.value("beta1") == 0 ? Parameters{{"decay", "0"}} : Parameters{};
     }},
    {"optim-narrow-step", "adam", FaultKind::large_key, "counts steps in 24 bits",
     [](const Case& problem) {
         return Parameters{{"step", std::to_string((problem.size("step") - 1) % (1 << 24) + 1)}};
     }},
});

}  // namespace

void register_faults_optim_shapes(Registry& registry) {
    add_shape_faults(optim_shape_faults, std::bind_front(optim::plan_faulty, 0), registry);
}

}  // namespace nnbench
