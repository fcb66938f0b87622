#include <array>

#include <fmt/format.h>

#include "faults/norm/backward/faulty.hpp"
#include "harness/core/programs.hpp"
#include "harness/core/registry.hpp"
#include "kernels/norm/arguments.hpp"

namespace nnbench {
namespace norm {
namespace {

struct BackwardFault {
    const char* name;
    std::array<const char*, 3> norms;  ///< It is planted in the backward pass of each that is not null.
    FaultKind kind;
    const char* description;
};

constexpr const char* layer = "layernorm";
constexpr const char* rms = "rmsnorm";
constexpr const char* group = "groupnorm";

using enum FaultKind;

/// In the order of `Fault` in faulty.slang, after `none`.
constexpr auto backward_faults = std::to_array<BackwardFault>({
    {"no-mean-term", {layer}, backward, "leaves the mean of g out of dx"},
    {"mean-term", {rms}, backward, "takes the mean of g from dx, as layer norm does"},
    {"gamma-after-sums", {rms, group}, backward, "multiplies by gamma after the group's sums"},
    {"counts-channels", {group}, groups, "divides the group's sums by its channels alone"},
    {"lost-group-tile", {layer, group}, lost_tile, "leaves 16 elements of a long group out of its sums"},
    {"f16-product", {rms}, model_data, "saturates dy times gamma at the largest f16"},
    {"sigmoid-slope", {layer}, backward, "takes the sigmoid for the swish's slope"},
    {"slope-without-beta", {group}, backward, "leaves beta out of the swish's argument"},
    {"lost-channel-tile",
     {layer, rms, group},
     lost_tile,
     "leaves 16 rows of a long sum out of dgamma and dbeta"},
    {"dropped-rows", {layer}, tail, "leaves the last partial tile of rows out of dgamma and dbeta"},
    {"first-sample", {group}, groups, "takes dgamma with the first sample's statistics"},
    {"f16-dgamma", {rms}, low_precision, "keeps 11 bits of dgamma's running sum"},
    {"adds-to-dgamma", {layer}, unwritten_output, "adds to dgamma instead of writing it"},
});

}  // namespace

Planned plan_faulty_backward(Index number, const Case& problem, const DeviceInfo& device) {
    constexpr Index threads = 64;
    const Shape shape = shape_of(problem);
    return Plan{
        .steps = {Launch{
            .program = slang_program("faults/norm/backward/faulty", problem.dtype, {number}),
            .arguments = generic_arguments(
                problem,
                {BufferRef{"dx"}, tensor_or_null(problem, "dgamma"), tensor_or_null(problem, "dbeta")}, 1),
            .grid = folded_grid(ceil_div(shape.total_groups() + shape.channels, threads), device)}}};
}

}  // namespace norm

void register_faults_norm_backward(Registry& registry) {
    Index number = 0;
    for (const norm::BackwardFault& fault : norm::backward_faults) {
        ++number;
        for (const char* forward : fault.norms) {
            if (forward == nullptr) continue;
            registry.faults.push_back(
                {.kernel = {.name = fmt::format("fault.{}-backward-{}", forward, fault.name),
                            .operations = {fmt::format("{}-backward", forward)},
                            .plan = std::bind_front(norm::plan_faulty_backward, number),
                            .dtypes = every_dtype()},
                 .kind = fault.kind,
                 .description = fault.description});
        }
    }
}

}  // namespace nnbench
