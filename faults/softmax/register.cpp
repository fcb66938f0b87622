#include <array>
#include <functional>

#include "faults/planted_fault.hpp"
#include "faults/shape_fault.hpp"
#include "faults/softmax/faulty.hpp"
#include "faults/stale/epilogue.hpp"
#include "harness/core/programs.hpp"
#include "harness/core/registry.hpp"

namespace nnbench {
namespace softmax {
namespace {

using enum FaultKind;

/// In the order of `Fault` in faulty.slang, after `none`.
constexpr auto planted = std::to_array<PlantedFault>({
    {"no-peak", "softmax", activation_overflow, "does not take the row's largest value away"},
    {"peak-from-zero", "softmax", activation_overflow, "starts its search for the largest value at zero"},
    {"peak-from-infinity", "softmax", model_data, "subtracts -inf from -inf where a row starts masked"},
    {"missed-rescale", "softmax", tail, "does not rescale its sum when the peak rises in the last tile"},
    {"zero-padding", "softmax", tail, "pads the last vector with zeros"},
    {"log-of-softmax", "softmax", activation_overflow,
     "takes the logarithm after the exponential has underflowed"},
    {"unscaled-sum", "softmax", key_pair, "leaves the scale out of the sum"},
    {"f16-sum", "softmax", low_precision, "keeps 11 bits of its running sum"},
    {"lost-tile", "softmax", lost_tile, "leaves 16 elements of a long row out of its sum"},
    {"peak-from-mask", "softmax", model_data, "starts its search for the largest value at -1e30"},
});

constexpr auto shape_faults = std::to_array<ShapeFault>({
    {"softmax-short-rows", "softmax", large_key, "counts at most 65536 columns",
     [](const Case& problem) { return capped(problem, "cols", 65'536); }},
    {"softmax-aligned-grid", "softmax", aligned_only,
     "takes only whole vectors of columns, and ignores the rows past one grid axis",
     [](const Case& problem) { return capped(problem, "rows", 65'535); },
     [](const Case& problem) { return problem.size("cols") % 4 == 0; }},
});

}  // namespace

Planned plan_faulty(Index number, const Case& problem, const DeviceInfo& device) {
    constexpr Index threads = 64;
    return Plan{
        .steps = {Launch{.program = slang_program("faults/softmax/faulty", problem.dtype, {number}),
                         .arguments = {BufferRef{"x"}, BufferRef{"y"}, problem.size("rows"),
                                       problem.size("cols"), static_cast<std::int32_t>(problem.size("log")),
                                       static_cast<float>(problem.value("scale"))},
                         .grid = folded_grid(ceil_div(problem.size("rows"), threads), device)}}};
}

}  // namespace softmax

void register_faults_softmax(Registry& registry) {
    FaultyShader{softmax::plan_faulty, every_dtype()}.add_all("softmax", softmax::planted, registry);
    const Kernel right{.operations = {"softmax"}, .plan = std::bind_front(softmax::plan_faulty, 0)};
    add_shape_faults(softmax::shape_faults, right.plan, registry);
    add_stale_faults(registry, "softmax", right, "y");
}

}  // namespace nnbench
