#include <algorithm>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"
#include "kernels/mlp/partial_sums.hpp"
#include "kernels/mlp/planners.hpp"

namespace nnbench::mlp {
namespace {

// As in blocks.slang and per_sample.slang.
constexpr Index threads = 32;
constexpr Index capacity = 64;
constexpr Index max_layers = 6;
constexpr Index shared_row_bytes = 2 * threads * (capacity + 4) * 4;
/// Of all its loops, in training.
constexpr Index most_iterations_of_a_layer = 512;

std::vector<Argument> arguments(const Network& network, Index first_sample, Index samples) {
    std::vector<Argument> list = fused_arguments(network, first_sample, samples);
    // With no hidden layer any width is legal, and a huge one makes lavapipe read far past the weights.
    const Index width = network.hidden == 0 ? 0 : network.width;
    list.insert(list.end(),
                {word(network.inputs), word(width), word(network.hidden), word(network.outputs),
                 word(network.activation), word(network.last), word(network.has_bias),
                 word(network.is_column_major), word(network.weight_count), word(network.unit_count)});
    return list;
}

Plan plan_training(const Network& network, const DeviceInfo& device) {
    const PartialSums sums(network, std::min(ceil_div(network.batch, threads), Index{2048}));
    // lavapipe ends a thread's loops after 65535 iterations in all, so the batch takes several launches.
    const Index iterations_each = most_iterations_of_a_layer * (network.hidden + 1);
    const Index chunk = sums.slices() * threads * (50'000 / iterations_each);
    Plan plan{.steps = {sums.clear()}, .workspace_bytes = sums.bytes()};
    for (Index first = 0; first < network.batch; first += chunk) {
        plan.steps.emplace_back(
            Launch{.program = slang_program("kernels/mlp/vulkan/per_sample.train", network.dtype),
                   .arguments = arguments(network, first, std::min(chunk, network.batch - first)),
                   .grid = {sums.slices(), 1, 1}});
    }
    plan.steps.emplace_back(sums.finish(device));
    return plan;
}

}  // namespace

Planned plan_per_sample(const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    if (network.is_aligned) return unsupported("takes no padded parameters");
    if (network.widest > capacity || network.hidden >= max_layers)
        return unsupported(fmt::format("needs at most {} layers of at most {} units", max_layers, capacity));
    if (device.shared_memory_bytes < shared_row_bytes)
        return unsupported(fmt::format("needs {} bytes of shared memory", shared_row_bytes));
    if (problem.bytes() > static_cast<double>(device.memory_bytes))
        return unsupported("does not fit the device");
    if (network.is_training) return plan_training(network, device);
    return Plan{
        .steps = {Launch{.program = slang_program("kernels/mlp/vulkan/per_sample.infer", network.dtype),
                         .arguments = arguments(network, 0, network.batch),
                         .grid = folded_grid(ceil_div(network.batch, threads), device)}}};
}

}  // namespace nnbench::mlp
