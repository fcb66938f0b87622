#include <array>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "faults/matmul/faulty.hpp"
#include "faults/shape_fault.hpp"
#include "harness/core/registry.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/matmul/launch.hpp"

namespace nnbench {
namespace matmul {
namespace {

struct Planted {
    const char* name;
    FaultKind kind;
    const char* description;
};

using enum FaultKind;

/// In the order of `Fault` in faulty.slang, after `none`.
constexpr auto planted = std::to_array<Planted>({
    {"batch-limit", grid_limit, "ignores the matrices past one axis of the grid"},
    {"unmasked-tail", out_of_range, "reads a whole last step of a, and pads only b with zeros"},
    {"lost-remainder", lost_tile, "gives each split the same number of steps, and loses the rest"},
    {"bias-in-each-split", key_pair, "starts every split of a long sum from the bias"},
    {"activated-splits", key_pair, "applies the activation to each split of a long sum"},
    {"f16-splits", low_precision, "keeps the splits of a long sum at the precision of f16"},
    {"f16-sums", low_precision, "rounds its sum to the precision of f16 after each step"},
    {"silent-tf32", low_precision, "rounds f32 factors to TF32"},
    {"shared-b", groups, "uses the first b for the whole batch"},
    {"ignored-order", axes_swapped, "reads a by rows whenever b lies by rows"},
    {"last-band", tail, "visits rows in bands of 1024, and drops a last band that is not whole"},
    {"reads-output", unwritten_output, "adds a beta of zero times the old c"},
    {"overflowing-tanh", activation_overflow, "takes tanh as (e^2z - 1) / (e^2z + 1)"},
    {"tanh-for-erf", fast_path, "computes gelu by its tanh approximation"},
    {"skips-empty-row", model_data, "skips a row of zeros, and so leaves out the bias"},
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
    Index number = 0;
    for (const matmul::Planted& fault : matmul::planted) {
        registry.faults.push_back({.kernel = {.name = fmt::format("fault.matmul-{}", fault.name),
                                              .operations = {"matmul"},
                                              .plan = std::bind_front(matmul::plan_faulty, ++number)},
                                   .kind = fault.kind,
                                   .description = fault.description});
    }
    add_shape_faults(matmul::shape_faults, std::bind_front(matmul::plan_faulty, 0), registry);
}

}  // namespace nnbench
