#include "references/mlp/storage.hpp"

namespace nnbench::mlp {

Storage::Storage(const Network& network, DType dtype) : layers(network.layers) {
    const Index line_multiple = network.is_aligned ? 16 / size_of(dtype) : 1;
    const Index layer_multiple = network.is_aligned ? 128 / size_of(dtype) : 1;
    for (Layer& layer : layers) {
        Index& pitch = network.is_column_major ? layer.input_stride : layer.output_stride;
        pitch = round_up(pitch, line_multiple);
        layer.first_weight = weight_elements;
        layer.first_bias = bias_elements;
        weight_elements +=
            round_up(pitch * (network.is_column_major ? layer.inputs : layer.outputs), layer_multiple);
        bias_elements += round_up(layer.outputs, layer_multiple);
    }
}

}  // namespace nnbench::mlp
