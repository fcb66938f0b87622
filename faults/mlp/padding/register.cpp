// The generic kernel, with a mistake of its host code about `align`.
#include "harness/core/registry.hpp"
#include "kernels/mlp/planners.hpp"
#include "references/mlp/storage.hpp"

namespace nnbench {
namespace mlp {
namespace {

Planned plan_packed_biases(const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    if (!network.is_aligned) return unsupported("takes only padded parameters");
    Planned plan = plan_layers(problem, device);
    for (std::size_t at = 0; plan && network.has_bias && at < plan->steps.size(); ++at) {
        auto& bias = std::get<BufferRef>(std::get<Launch>(plan->steps[at]).arguments.at(1));
        bias.offset = network.layers[at % network.layers.size()].first_bias * size_of(network.dtype);
    }
    return plan;
}

Planned plan_loss_in_padding(const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    const Storage stored(network, DType::f32);
    const Layer& last = stored.layers.back();
    if (last.weight(last.outputs - 1, last.inputs - 1) == stored.weight_elements - 1)
        return unsupported("takes only padded gradients");
    Planned plan = plan_layers(problem, device);
    if (plan) plan->steps.emplace_back(Copy{{"loss"}, {"dw", 4 * (stored.weight_elements - 1)}, 4});
    return plan;
}

}  // namespace
}  // namespace mlp

void register_faults_mlp_padding(Registry& registry) {
    registry.faults.push_back(
        {.kernel = {.name = "fault.mlp-packed-biases",
                    .operations = {"mlp-infer"},
                    .plan = mlp::plan_packed_biases},
         .kind = FaultKind::key_pair,
         .description = "pads the weights, but reads the biases as if they had no padding"});
    registry.faults.push_back({.kernel = {.name = "fault.mlp-loss-in-padding",
                                          .operations = {"mlp-train"},
                                          .plan = mlp::plan_loss_in_padding},
                               .kind = FaultKind::out_of_range,
                               .description = "leaves a copy of the loss in the padding of dw"});
}

}  // namespace nnbench
