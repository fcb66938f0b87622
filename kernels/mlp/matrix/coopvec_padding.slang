// Between the case's tensors and a copy of them with zeros that fill out each layer: row-major matrices, followed
// by the biases. The driver converts the padded matrices to and from its own layouts. One element on each thread.
import kernels.common.grid;
import kernels.mlp.matrix.sizes;

static const int threads = 256;

/// What lies at an index of the padded copy.
struct Place {
    bool isBias;
    int layer;
    int output;
    int input;

    __init(Sizes padded, int at) {
        const int bias = at - padded.weightCount();
        isBias = bias >= 0;
        layer = isBias ? min(bias / padded.width, padded.hidden) : padded.layerOfWeight(at);
        const int weight = at - padded.firstWeight(layer);
        output = isBias ? bias - padded.firstBias(layer) : weight / padded.at(layer);
        input = isBias ? 0 : weight % padded.at(layer);
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void pad(uniform half* copy, uniform Parameters parameters, uniform Sizes padded, uint3 workgroup : SV_GroupID,
         uint thread : SV_GroupIndex) {
    const int at = int(foldedWorkgroup(workgroup)) * threads + thread;
    if (at >= padded.weightCount() + padded.biasCount()) return;
    const Place place = Place(padded, at);
    copy[at] = place.isBias ? parameters.bias(place.layer, place.output) : parameters.weight(place.layer, place.output, place.input);
}

/// Also applies the loss scale. The sum of the squared residuals follows the biases.
[shader("compute")] [numthreads(threads, 1, 1)]
void crop(uniform float* copy, uniform float* dw, uniform float* db, uniform float* loss, uniform float scale,
          uniform Sizes units, uniform uint hasBias, uniform uint isColumnMajor, uniform Sizes padded,
          uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int at = int(foldedWorkgroup(workgroup)) * threads + thread;
    const int count = padded.weightCount() + padded.biasCount();
    if (at == 0) *loss = scale * copy[count];
    if (at >= count) return;
    const Place place = Place(padded, at);
    if (!units.contains(place.layer, place.output, place.input)) return;
    if (!place.isBias) {
        dw[units.weight(place.layer, place.output, place.input, isColumnMajor != 0)] = 2 * scale * copy[at];
    } else if (hasBias != 0) {
        db[units.firstBias(place.layer) + place.output] = 2 * scale * copy[at];
    }
}
