#include <array>
#include <string>

#include "faults/norm/faulty.hpp"
#include "faults/shape_fault.hpp"

namespace nnbench {
namespace {

constexpr auto norm_shape_faults = std::to_array<ShapeFault>({
    {"norm-aligned-grid", "layernorm-swish", FaultKind::aligned_only,
     "takes only whole vectors of columns, and ignores the rows past one grid axis",
     [](const Case& problem) { return capped(problem, "rows", 65'535); },
     [](const Case& problem) { return problem.size("cols") % 4 == 0; }},
    {"norm-sixteen-channel-eps", "groupnorm-swish", FaultKind::key_pair,
     "its path for 16 channels a group always uses the default eps",
     [](const Case& problem) {
         return problem.size("c") == 16 * problem.size("groups") ? Parameters{{"eps", "1e-6"}} : Parameters{};
     }},
    {"norm-short-positions", "groupnorm-swish", FaultKind::large_key, "counts at most 65536 positions",
     [](const Case& problem) {
         return problem.size("spatial") > 65'536 ? Parameters{{"size", "65536"}} : Parameters{};
     }},
});

}  // namespace

void register_faults_norm_shapes(Registry& registry) {
    add_shape_faults(norm_shape_faults, std::bind_front(norm::plan_faulty, 0), registry);
}

}  // namespace nnbench
