// Copies the network with zeros that fill out each layer: row-major matrices, which the driver then converts to its
// own layout, followed by the biases. One element on each thread. Bound by latency.
import kernels.mlp.matrix.sizes;

[shader("compute")] [numthreads(256, 1, 1)]
void main(uniform half* copy, uniform Parameters parameters, uniform Sizes padded, uint at : SV_DispatchThreadID) {
    if (at >= padded.weightCount() + padded.biasCount()) return;
    const Place place = Place(padded, at);
    copy[at] = place.isBias ? parameters.bias(place.layer, place.output)
                            : parameters.weight(place.layer, place.output, place.input);
}
