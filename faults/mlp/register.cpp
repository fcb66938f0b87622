#include <array>

#include "faults/mlp/faulty.hpp"
#include "faults/planted_fault.hpp"
#include "harness/core/registry.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"

namespace nnbench {
namespace mlp {
namespace {

/// In the order of `Fault` in faulty.slang, after `none`.
constexpr auto planted = std::to_array<PlantedFault>({
    {"f16-sums", "mlp-infer", FaultKind::low_precision, "rounds each partial sum to 11 bits"},
    {"tf32", "mlp-infer", FaultKind::low_precision, "rounds f32 factors to 11 bits"},
    {"tanh-overflow", "mlp-infer", FaultKind::activation_overflow,
     "computes tanh from an exp that overflows"},
    {"row-major-only", "mlp-infer", FaultKind::axes_swapped, "reads column-major weights as row-major"},
    {"whole-vectors", "mlp-infer", FaultKind::fast_path, "takes a layer's inputs to be a multiple of 4"},
    {"write-past-end", "mlp-infer", FaultKind::out_of_range, "writes one element past y"},
    {"short-grid", "mlp-infer", FaultKind::grid_limit, "stops at 65535 samples"},
    {"linear-activation", "mlp-infer", FaultKind::size_one_axis, "gives a lone layer the hidden activation"},
    {"small-leak", "mlp-train", FaultKind::backward, "has a leaky slope of 0.001 in the backward pass"},
    {"slope-at-zero", "mlp-train", FaultKind::backward, "takes the positive side's slope at exactly 0"},
    {"dropped-sample", "mlp-train", FaultKind::tail, "leaves out the odd last sample of a large batch"},
    {"no-bias-gradient", "mlp-train", FaultKind::backward, "leaves db at zero"},
    {"adds-to-gradient", "mlp-train", FaultKind::unwritten_output, "adds to dw without clearing it"},
    {"f16-square", "mlp-train", FaultKind::low_precision, "saturates a squared residual at the largest f16"},
    {"one-subgroup", "mlp-train", FaultKind::subgroup_assumption, "propagates back from 32 units at most"},
    {"clamped", "mlp-infer", FaultKind::model_data, "caps f16 activations at 16384"},
    {"unused-unit", "mlp-train", FaultKind::model_data, "gives no gradient to a column of zero weights"},
    {"lost-tile", "mlp-train", FaultKind::lost_tile,
     "leaves 32 samples of a large batch out of the first layer's dw"},
    {"repeated-tile", "mlp-train", FaultKind::lost_tile,
     "counts 32 samples of a large batch twice in the loss"},
    {"bf16-sums", "mlp-infer", FaultKind::low_precision, "truncates each partial sum to bf16", DType::bf16},
    {"bf16-gradient", "mlp-train", FaultKind::low_precision,
     "truncates the sums over the batch to bf16 at their end", DType::bf16},
});

enum class Stage { forward, residual, backward, gradient };

}  // namespace

Planned plan_faulty(Index number, const Case& problem, const DeviceInfo& device) {
    const Network network(problem);
    if (network.batch * (network.inputs + network.unit_count + 1) + network.weight_count > Index{1} << 28)
        return unsupported("has 32-bit indices");
    if (network.is_aligned) return unsupported("takes no padded parameters");
    Plan plan{.workspace_bytes = 4 * network.batch * (network.unit_count + 1)};
    const auto add = [&](Stage stage, Index depth, Index threads) {
        const Layer& layer = network.layers[depth];
        const auto gradient = [&](const char* tensor, Index first) {
            return problem.has_tensor(tensor) ? BufferRef{tensor, 4 * first} : workspace();
        };
        const bool writes_result =
            depth == network.hidden && (stage == Stage::gradient || !network.is_training);
        plan.steps.emplace_back(Launch{
            .program = slang_program("faults/mlp/faulty", network.dtype, {number}),
            .arguments = {BufferRef{"x"},
                          elements_from(network, "w", layer.first_weight),
                          biases_from(network, layer.first_bias),
                          BufferRef{network.is_training ? "target" : "y"},
                          workspace(depth == 0 ? 0 : 4 * network.batch * (layer.first_bias - layer.inputs)),
                          workspace(4 * network.batch * layer.first_bias),
                          gradient("dw", layer.first_weight),
                          gradient("db", layer.first_bias),
                          gradient("loss", 0),
                          word(network.batch),
                          word(layer.inputs),
                          word(layer.outputs),
                          word(stage),
                          word(layer.activation),
                          word(network.activation),
                          word(depth == 0),
                          word(writes_result),
                          word(network.has_bias),
                          word(network.is_column_major),
                          static_cast<float>(network.loss_scale())},
            .grid = folded_grid(ceil_div(threads + 1, 64), device)});
    };
    for (Index depth = 0; depth <= network.hidden; ++depth)
        add(Stage::forward, depth, network.batch * network.layers[depth].outputs);
    if (!network.is_training) return plan;
    add(Stage::residual, network.hidden, network.batch);
    for (Index depth = network.hidden; depth >= 0; --depth) {
        const Layer& layer = network.layers[depth];
        add(Stage::gradient, depth, (layer.inputs + 1) * layer.outputs);
        if (depth > 0) add(Stage::backward, depth, network.batch * layer.inputs);
    }
    return plan;
}

}  // namespace mlp

void register_faults_mlp(Registry& registry) {
    FaultyShader{mlp::plan_faulty}.add_all("mlp", mlp::planted, registry);
}

}  // namespace nnbench
