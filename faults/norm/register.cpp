#include <algorithm>
#include <array>
#include <limits>

#include "faults/norm/faulty.hpp"
#include "faults/planted_fault.hpp"
#include "harness/core/registry.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/norm/arguments.hpp"

namespace nnbench {
namespace norm {
namespace {

constexpr const char* layer = "layernorm-swish";
constexpr const char* group = "groupnorm-swish";

using enum FaultKind;

/// In the order of `Fault` in faulty.slang, after `none`.
constexpr auto planted = std::to_array<PlantedFault>({
    {"grid-limit", layer, grid_limit, "ignores the rows past one axis of the grid"},
    {"dropped-tail", layer, tail, "leaves the last partial vector out of the statistics"},
    {"padded-variance", group, tail, "counts a vector's padding in the variance"},
    {"subgroup-size", layer, subgroup_assumption, "assumes another subgroup size than the device's"},
    {"power-of-two", layer, subgroup_assumption, "reduces only a power of two of the columns"},
    {"shared-gamma", group, groups, "gives every group the first one's gamma and beta"},
    {"wrong-layout", group, axes_swapped, "reads channels last as channels first"},
    {"one-channel-a-vector", group, fast_path, "assumes that four neighbours share a channel"},
    {"f16-sum", layer, low_precision, "keeps the row's sum in f16"},
    {"f16-squares", group, low_precision, "saturates squared deviations at the largest f16"},
    {"raw-moments", layer, variance_cancellation, "takes the variance as E[x^2] - E[x]^2"},
    {"unbiased", group, variance_cancellation, "divides the variance by n - 1"},
    {"overflowing-swish", group, activation_overflow, "takes the sigmoid as e^u / (1 + e^u)"},
    {"clamped-swish", layer, activation_overflow, "clamps the sigmoid's argument at 10"},
    {"eps-outside-root", layer, epsilon, "adds eps to the deviation instead of the variance"},
    {"fixed-eps", group, epsilon, "always uses the default eps"},
    {"missing-barrier", layer, missing_barrier, "reads the workgroup's sum without waiting for it"},
    {"unwritten-rstd", group, unwritten_output, "does not save rstd"},
    {"blended-output", layer, unwritten_output, "adds zero times the old y"},
    {"centred-in-place", layer, out_of_range, "subtracts the mean from x itself"},
    {"read-past-end", layer, out_of_range, "reads a whole last vector, and masks it by multiplying"},
    {"write-past-end", group, out_of_range, "writes a whole last vector of y"},
    {"divides-by-gamma", layer, model_data, "folds beta into the input as beta / gamma"},
    {"dead-group", group, model_data, "skips a group of zeros, and so leaves out beta"},
    {"f16-deviation", layer, model_data, "saturates x - mean at the largest f16"},
    {"lost-tile", layer, lost_tile, "leaves 16 elements of a long row out of its statistics and their count"},
    {"bf16-sum", layer, low_precision, "truncates each thread's sum to bf16", DType::bf16},
    {"centred-rms", "rmsnorm", fast_path, "subtracts the mean, as layer norm does"},
    {"gamma-plus-one", "rmsnorm", model_data, "multiplies by 1 + gamma, as some models store it"},
});

/// Some of those are planted again in the operations without a swish.
struct Replanted {
    const char* operation;
    std::array<std::string_view, 5> names;
};

constexpr auto replanted = std::to_array<Replanted>({
    {"layernorm", {"raw-moments", "unbiased", "eps-outside-root", "dropped-tail", "lost-tile"}},
    {"rmsnorm", {"f16-squares", "fixed-eps", "eps-outside-root", "dropped-tail", "lost-tile"}},
    {"groupnorm", {"shared-gamma", "wrong-layout", "one-channel-a-vector", "padded-variance", "raw-moments"}},
});

}  // namespace

Planned plan_faulty(Index number, const Case& problem, const DeviceInfo& device) {
    const Shape shape = shape_of(problem);
    if (shape.elements() > std::numeric_limits<std::int32_t>::max() / 2)
        return unsupported("its indices are 32-bit");
    constexpr Index portable_axis = 65'535;
    const auto word = [](Index value) { return static_cast<std::int32_t>(value); };
    return Plan{.steps = {Launch{
                    .program = slang_program("faults/norm/faulty", problem.dtype,
                                             {number, device.subgroup_size == 32 ? 64 : 32}),
                    .arguments = tensors_then(problem, {word(shape.total_groups()), word(shape.groups),
                                                        word(shape.group_channels()), word(shape.spatial),
                                                        word(shape.channels_last), form_bits(problem),
                                                        static_cast<float>(shape.eps), 0.0F}),
                    .grid = {std::min(shape.total_groups(), portable_axis),
                             ceil_div(shape.total_groups(), portable_axis), 1}}}};
}

}  // namespace norm

void register_faults_norm(Registry& registry) {
    using norm::planted;
    const FaultyShader shader{norm::plan_faulty};
    shader.add_all("norm", planted, registry);
    for (const auto& [operation, names] : norm::replanted) {
        for (const std::string_view name : names) {
            const Index position = std::ranges::find(planted, name, &PlantedFault::name) - planted.begin();
            PlantedFault fault = planted.at(position);
            fault.operation = operation;
            registry.faults.push_back(shader.with(operation, fault, position + 1));
        }
    }
}

}  // namespace nnbench
