// A whole f32 network on wgmma, with the tiling of pieces_layer.hiph. Each level's values replace those of
// the one before in shared memory. The grid is persistent, and the tensor cores bound it.
#include "kernels/mlp/hip/pieces_layer.hiph"

extern "C" __global__ void __launch_bounds__(threads, RESIDENT)
    infer(const float* x, const uint4* cut_weights, const float* b, float* y, int64_t batch) {
    const Parameters parameters{cut_weights, b};
    const uint32_t shared = aligned_shared_start();
    const int64_t stride = static_cast<int64_t>(gridDim.x) * group_samples;
    for (int64_t first = blockIdx.x * group_samples; first < batch; first += stride) {
        const Samples samples(first, batch);
        Block values = samples.load<0>(x);
        Samples(first + stride, batch).prefetch_from<0>(x);
        for_each_layer([&](auto layer) {
            values = parameters.forward(values, SharedValues<decltype(layer)::value>{shared}, true);
        });
        if (!warp_has_units<layer_count>()) continue;
#pragma unroll
        for (int at = 0; at < Block::size; ++at) {
            if (samples.has<layer_count>(at)) samples.element<layer_count>(y, at) = values.of[at];
        }
    }
}
