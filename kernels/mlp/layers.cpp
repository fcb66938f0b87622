#include <algorithm>
#include <utility>

#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"
#include "kernels/mlp/partial_sums.hpp"
#include "kernels/mlp/planners.hpp"
#include "references/mlp/storage.hpp"

namespace nnbench::mlp {
namespace {

enum class Stage { forward, backward, gradient };

/// The batch goes through in chunks whose activations take at most this much.
constexpr Index max_chunk_bytes = Index{256} << 20;
constexpr Index max_chunk = Index{1} << 19;
constexpr Index samples_per_slice = 512;

class LayerPlanner {
public:
    LayerPlanner(const Network& network, const DeviceInfo& device)
        : network_(network),
          device_(device),
          storage_(network, network.dtype),
          chunk_(std::clamp<Index>(max_chunk_bytes / size_of(network.dtype) / network.unit_count, 1,
                                   std::min(network.batch, max_chunk))),
          sums_(network, ceil_div(chunk_, samples_per_slice)),
          first_activation_(network.is_training ? sums_.bytes() : 0) {}

    Plan plan() {
        plan_.workspace_bytes = first_activation_ + chunk_ * network_.unit_count * size_of(network_.dtype);
        if (network_.is_training) plan_.steps.emplace_back(sums_.clear());
        for (first_sample_ = 0; first_sample_ < network_.batch; first_sample_ += chunk_) {
            for (Index depth = 0; depth <= network_.hidden; ++depth) add_product(Stage::forward, depth);
            if (!network_.is_training) continue;
            add_residual();
            for (Index depth = network_.hidden; depth >= 0; --depth) {
                add_product(Stage::gradient, depth);
                if (depth > 0) add_product(Stage::backward, depth);
            }
        }
        if (network_.is_training) plan_.steps.emplace_back(sums_.finish(device_));
        return std::move(plan_);
    }

private:
    [[nodiscard]] Index samples() const { return std::min(chunk_, network_.batch - first_sample_); }

    /// The chunk's outputs of the layer at `depth`, where -1 is the input.
    [[nodiscard]] BufferRef values(Index depth) const {
        if (depth < 0) return elements_from(network_, "x", first_sample_ * network_.inputs);
        if (depth == network_.hidden && !network_.is_training)
            return elements_from(network_, "y", first_sample_ * network_.outputs);
        return workspace(first_activation_ +
                         chunk_ * network_.layers[depth].first_bias * size_of(network_.dtype));
    }

    void add_product(Stage stage, Index depth) {
        const Layer& layer = network_.layers[depth];
        const Layer& stored = storage_.layers[depth];
        const Index side = network_.widest >= 128 ? 16 : 8;
        const Index rows = stage == Stage::gradient ? layer.outputs : samples();
        const Index columns = stage == Stage::forward ? layer.outputs : layer.inputs;
        const Index slices = stage == Stage::gradient ? sums_.slices() : 1;
        const Index number = std::to_underlying(stage);
        const bool has_sums = stage == Stage::gradient;
        plan_.steps.emplace_back(Launch{
            .program = device_.api == Api::vulkan
                           ? slang_program("kernels/mlp/vulkan/layer", network_.dtype, {number, side})
                           : hip_program("kernels/mlp/hip/layer.hip", "layer", network_.dtype,
                                         {{"STAGE", number}, {"SIDE", side}}),
            .arguments = {elements_from(network_, "w", stored.first_weight),
                          biases_from(network_, stored.first_bias), values(depth - 1), values(depth),
                          has_sums ? PartialSums::weights(layer) : workspace(),
                          has_sums ? sums_.biases(layer) : workspace(), word(samples()), word(layer.inputs),
                          word(layer.outputs), word(slices), sums_.stride(),
                          word(stage == Stage::forward ? layer.activation : network_.activation),
                          word(network_.has_bias), word(network_.is_column_major),
                          word(network_.is_column_major ? stored.input_stride : stored.output_stride)},
            .grid = folded_grid(ceil_div(rows, 4 * side) * ceil_div(columns, 4 * side) * slices, device_),
            .workgroup = {side * side, 1, 1}});
    }

    void add_residual() {
        plan_.steps.emplace_back(Launch{
            .program = device_.api == Api::vulkan
                           ? slang_program("kernels/mlp/vulkan/residual", network_.dtype)
                           : hip_program("kernels/mlp/hip/residual.hip", "residual", network_.dtype),
            .arguments = {values(network_.hidden),
                          elements_from(network_, "target", first_sample_ * network_.outputs),
                          sums_.squares(), samples() * network_.outputs, sums_.stride(), word(network_.last)},
            .grid = {sums_.slices(), 1, 1},
            .workgroup = {128, 1, 1}});
    }

    const Network& network_;
    const DeviceInfo& device_;
    Storage storage_;
    Index chunk_;
    PartialSums sums_;
    Index first_activation_;
    Index first_sample_ = 0;
    Plan plan_;
};

}  // namespace

Planned plan_layers(const Case& problem, const DeviceInfo& device) {
    // The plan grows with the batch, so do not build one for a case that cannot run.
    if (problem.bytes() > static_cast<double>(device.memory_bytes))
        return unsupported("does not fit the device");
    const Network network(problem);
    return LayerPlanner(network, device).plan();
}

}  // namespace nnbench::mlp
