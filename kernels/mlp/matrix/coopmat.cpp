#include <algorithm>

#include <fmt/format.h>

#include "kernels/mlp/matrix/coopmat_tiling.hpp"
#include "kernels/mlp/matrix/planners.hpp"
#include "kernels/mlp/partial_sums.hpp"

namespace nnbench::mlp {
namespace {

/// lavapipe ends a thread's loops after 65535 iterations in all.
constexpr Index cpu_iterations = 60'000;
/// Enough groups of samples that a workgroup's first read, which nothing hides, counts for little.
constexpr Index inference_passes = 8;
/// The specialization constant of staging.slang.
constexpr std::uint32_t shared_vectors_id = 16;

/// More than the loop iterations of one thread for one group of samples, where no loop is unrolled.
Index iterations_per_pass(const Network& network, const CoopmatTiling& tiling) {
    const Index products =
        (tiling.weight_fragments() + tiling.tiles.at(network.hidden) * tiling.tiles.outputs) *
        tiling.sample_tiles;
    const Index results =
        ((network.hidden + 1) * tiling.own_tiles + tiling.tiles.outputs) * tiling.sample_tiles;
    const Index forward = 6 * products + 16 * results + 32;
    // The loops of gradients.slang run to their fixed bounds.
    const Index idle = (network.hidden + 1) * tiling.sample_tiles * tiling.max_fragments();
    return network.is_training ? 3 * forward + idle : forward;
}

Index iterations_to_store_gradients(const CoopmatTiling& tiling) {
    return 16 * (tiling.weight_fragments() + tiling.bias_fragments()) + tiling.max_fragments() +
           2 * tiling.subgroups;
}

/// How many groups of samples one workgroup may take in one launch.
Index max_passes(const Network& network, const CoopmatTiling& tiling, const DeviceInfo& device) {
    if (!device.is_cpu) return ceil_div(network.batch, tiling.samples());
    const Index left = cpu_iterations - (network.is_training ? iterations_to_store_gradients(tiling) : 0);
    return left / iterations_per_pass(network, tiling);
}

std::string shader_of(const char* stage, const Network& network, const CoopmatTiling& tiling) {
    return fmt::format("kernels/mlp/matrix/coopmat_{}.{}x{}.{}", stage, tiling.matrix_rows, tiling.side,
                       to_string(network.dtype));
}

Launch launch_of(const char* stage, const Network& network, const CoopmatTiling& tiling,
                 const DeviceInfo& device) {
    return {
        .program = specialised_for(
            network, shader_of(stage, network, tiling),
            {device.subgroup_size, tiling.subgroups, tiling.subgroups * device.subgroup_size,
             tiling.own_tiles, tiling.sample_tiles, tiling.tiles.inputs, tiling.tiles.outputs,
             tiling.kept_levels, tiling.shared_vectors(), tiling.weight_fragments(), tiling.bias_tiles()}),
        .full_subgroups = true};
}

/// Adds the launch that cuts the weights into fragments. Gives the arguments that make a `Packed`.
std::vector<Argument> add_packing(const Network& network, const CoopmatTiling& tiling,
                                  const DeviceInfo& device, Plan& plan) {
    const Index side = tiling.side;
    const Index fragments =
        network.is_training ? 2 * tiling.tiles.weight_count() + side : tiling.tiles.weight_count();
    std::vector<Argument> packed{reserve(plan, 2 * fragments * side * side),
                                 reserve(plan, 4 * tiling.tiles.bias_count() * side)};
    // It takes the network as arguments, so that one pipeline serves every case.
    Launch launch{.program = slang_program(shader_of("pack", network, tiling),
                                           {0, 0, 0, 0, 0, 0, 0, 0, device.subgroup_size}),
                  .arguments = packed,
                  .grid = folded_grid(fragments, device),
                  .full_subgroups = true};
    launch.program.constants_by_id[shared_vectors_id] = word(side * side / 8);
    launch.arguments.insert(launch.arguments.end(), {BufferRef{"w"}, biases_from(network)});
    append_units(network, launch.arguments);
    tiling.tiles.append_to(launch.arguments);
    launch.arguments.emplace_back(word(fragments));
    plan.steps.emplace_back(std::move(launch));
    return packed;
}

Plan plan_inference(const Network& network, const CoopmatTiling& tiling, const DeviceInfo& device) {
    const Index groups = ceil_div(network.batch, tiling.samples());
    const Index passes = std::clamp<Index>(groups / (2 * tiling.resident * device.compute_units), 1,
                                           std::min(inference_passes, max_passes(network, tiling, device)));
    Plan plan;
    Launch launch = launch_of("infer", network, tiling, device);
    launch.arguments = add_packing(network, tiling, device, plan);
    launch.arguments.insert(launch.arguments.end(),
                            {BufferRef{"x"}, BufferRef{"y"}, network.batch, word(passes)});
    launch.grid = folded_grid(ceil_div(groups, passes), device);
    plan.steps.emplace_back(std::move(launch));
    return plan;
}

Plan plan_training(const Network& network, const CoopmatTiling& tiling, const DeviceInfo& device) {
    const PartialSums sums(
        network, std::min(ceil_div(network.batch, tiling.samples()), tiling.resident * device.compute_units));
    Plan plan{.workspace_bytes = sums.bytes()};
    Launch launch = launch_of("train", network, tiling, device);
    launch.arguments = add_packing(network, tiling, device, plan);
    launch.arguments.insert(launch.arguments.end(), {BufferRef{"x"}, BufferRef{"target"}, workspace()});
    launch.grid = {sums.slices(), 1, 1};
    const Index chunk = sums.slices() * tiling.samples() * max_passes(network, tiling, device);
    for (Index begin = 0; begin < network.batch; begin += chunk) {
        Launch part = launch;
        part.arguments.insert(part.arguments.end(), {begin, std::min(begin + chunk, network.batch)});
        plan.steps.emplace_back(std::move(part));
    }
    plan.steps.emplace_back(sums.finish(device));
    return plan;
}

}  // namespace

Planned plan_coopmat(SampleGroups groups, const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    if (problem.bytes() > static_cast<double>(device.memory_bytes))
        return unsupported("does not fit the device");
    const auto tiling = coopmat_tiling(groups, network, device);
    if (!tiling) return unsupported(tiling.error());
    if (max_passes(network, *tiling, device) < 1)
        return unsupported("the network is too large for a CPU's loops");
    Plan plan = network.is_training ? plan_training(network, *tiling, device)
                                    : plan_inference(network, *tiling, device);
    plan.note = fmt::format("{} subgroups of {} units, on {} samples, {} resident", tiling->subgroups,
                            tiling->own_tiles * tiling->side, tiling->samples(), tiling->resident);
    plan.variants = {fmt::format("{} subgroups on {} samples", tiling->subgroups, tiling->samples())};
    return plan;
}

}  // namespace nnbench::mlp
