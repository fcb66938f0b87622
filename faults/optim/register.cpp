#include <array>
#include <utility>

#include "faults/optim/faulty.hpp"
#include "faults/planted_fault.hpp"
#include "harness/core/registry.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/optim/arguments.hpp"

namespace nnbench {
namespace optim {
namespace {

using enum FaultKind;

/// In the order of `Fault` in faulty.slang, after `none`.
constexpr auto planted = std::to_array<PlantedFault>({
    {"dropped-tail", "sgd", tail, "skips the last partial vector"},
    {"sign-of-zero", "lion", fast_path, "copies the sign bit, so that zero counts as positive"},
    {"f16-square", "adam", low_precision, "saturates the squared gradient at the largest f16"},
    {"eps-in-root", "adam", epsilon, "adds eps under the root"},
    {"eps-before-correction", "adam", epsilon, "adds eps before the bias correction"},
    {"coupled-decay", "adam", decay, "adds the decay to the gradient"},
    {"late-decay", "sgd", decay, "decays the weight after the step"},
    {"unscaled-state", "lion", optimizer_state, "leaves grad_scale out of m"},
    {"first-step-only", "adam", optimizer_state, "always corrects the bias as on the first step"},
    {"stale-v", "adam", optimizer_state, "does not store v"},
    {"shared-beta", "lion", optimizer_state, "updates m with beta1"},
    {"scaled-in-place", "sgd", out_of_range, "scales g itself"},
    {"write-past-end", "lion", out_of_range, "writes a whole last vector of m"},
    {"no-work", "sgd", no_work, "returns at once"},
    {"sparse-gradient", "lion", model_data, "skips 32 elements whose gradients are all zero"},
    {"zero-moments", "adam", model_data, "starts m at g where both moments are zero"},
    {"clipped-gradient", "sgd", model_data, "clips an f16 gradient to the range of a 16-bit integer"},
    {"bf16-moment", "adam", low_precision, "truncates the new m to bf16", DType::bf16},
});

}  // namespace

Planned plan_faulty(Index number, const Case& problem, const DeviceInfo& device) {
    constexpr Index threads = 128;
    const Settings settings = settings_of(problem);
    return Plan{.steps = {Launch{.program = slang_program("faults/optim/faulty", problem.dtype,
                                                          {number, std::to_underlying(settings.rule)}),
                                 .arguments = step_arguments(settings),
                                 .grid = folded_grid(ceil_div(settings.count, threads), device)}}};
}

}  // namespace optim

void register_faults_optim(Registry& registry) {
    FaultyShader{optim::plan_faulty}.add_all("optim", optim::planted, registry);
}

}  // namespace nnbench
