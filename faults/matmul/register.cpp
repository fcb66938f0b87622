#include <array>
#include <functional>
#include <utility>

#include "faults/matmul/faulty.hpp"
#include "faults/planted_fault.hpp"
#include "faults/shape_fault.hpp"
#include "faults/stale/epilogue.hpp"
#include "harness/core/registry.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/matmul/launch.hpp"

namespace nnbench {
namespace matmul {
namespace {

using enum FaultKind;

/// In the order of `Fault` in faulty.slang, after `none`.
constexpr auto planted = std::to_array<PlantedFault>({
    {"batch-limit", "matmul", grid_limit, "ignores the matrices past one axis of the grid"},
    {"unmasked-tail", "matmul", out_of_range, "reads a whole last step of a, and pads only b with zeros"},
    {"lost-remainder", "matmul", lost_tile, "gives each split the same number of steps, and loses the rest"},
    {"bias-in-each-split", "matmul", key_pair, "starts every split of a long sum from the bias"},
    {"activated-splits", "matmul", key_pair, "applies the activation to each split of a long sum"},
    {"f16-splits", "matmul", low_precision, "keeps the splits of a long sum at the precision of f16"},
    {"f16-sums", "matmul", low_precision, "rounds its sum to the precision of f16 after each step"},
    {"silent-tf32", "matmul", low_precision, "rounds f32 factors to TF32"},
    {"shared-b", "matmul", groups, "uses the first b for the whole batch"},
    {"ignored-order", "matmul", axes_swapped, "reads a by rows whenever b lies by rows"},
    {"last-band", "matmul", tail, "visits rows in bands of 1024, and drops a last band that is not whole"},
    {"reads-output", "matmul", unwritten_output, "adds a beta of zero times the old c"},
    {"overflowing-tanh", "matmul", activation_overflow, "takes tanh as (e^2z - 1) / (e^2z + 1)"},
    {"tanh-for-erf", "matmul", fast_path, "computes gelu by its tanh approximation"},
    {"skips-empty-row", "matmul", model_data, "skips a row of zeros, and so leaves out the bias"},
});

constexpr auto shape_faults = std::to_array<ShapeFault>({
    {"matmul-short-sums", "matmul", large_key, "counts at most 65536 terms",
     [](const Case& problem) { return capped(problem, "k", 65'536); }},
    {"matmul-aligned-grid", "matmul", aligned_only,
     "takes only whole vectors of terms, and ignores the rows past one grid axis",
     [](const Case& problem) { return capped(problem, "m", 65'535); },
     [](const Case& problem) { return problem.size("k") % 8 == 0; }},
});

}  // namespace

Planned plan_faulty(Index number, const Case& problem, const DeviceInfo& device) {
    const Shape shape = Shape::of(problem);
    if (!suits_tiles(shape)) return unsupported(too_large_for_tiles);
    Launch launch = elementwise_launch(slang_program("faults/matmul/faulty", problem.dtype), shape, device);
    launch.arguments.emplace_back(static_cast<std::int32_t>(number));
    return Plan{.steps = {std::move(launch)}};
}

}  // namespace matmul

void register_faults_matmul(Registry& registry) {
    FaultyShader{matmul::plan_faulty}.add_all("matmul", matmul::planted, registry);
    const Kernel right{.operations = {"matmul"}, .plan = std::bind_front(matmul::plan_faulty, 0)};
    add_shape_faults(matmul::shape_faults, right.plan, registry);
    add_stale_faults(registry, "matmul", right, "c");
}

}  // namespace nnbench
