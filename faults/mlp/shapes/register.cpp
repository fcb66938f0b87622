#include <array>

#include "faults/mlp/faulty.hpp"
#include "faults/shape_fault.hpp"

namespace nnbench {
namespace {

constexpr auto mlp_shape_faults = std::to_array<ShapeFault>({
    {"mlp-aligned-grid", "mlp-infer", FaultKind::aligned_only,
     "takes only whole vectors of inputs and outputs, and ignores the samples past one grid axis",
     [](const Case& problem) { return capped(problem, "batch", 65'535); },
     [](const Case& problem) { return problem.size("inputs") % 4 == 0 && problem.size("outputs") % 4 == 0; }},
    {"mlp-one-output-activation", "mlp-infer", FaultKind::key_pair,
     "its path for one output has no last activation",
     [](const Case& problem) {
         return problem.size("outputs") == 1 ? Parameters{{"last", "identity"}} : Parameters{};
     }},
    {"mlp-sixteen-layers", "mlp-infer", FaultKind::large_key, "its table of layers ends after 16 hidden ones",
     [](const Case& problem) { return capped(problem, "hidden", 16); }},
});

}  // namespace

void register_faults_mlp_shapes(Registry& registry) {
    add_shape_faults(mlp_shape_faults, std::bind_front(mlp::plan_faulty, 0), registry);
}

}  // namespace nnbench
