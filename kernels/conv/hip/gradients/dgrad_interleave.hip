// Spreads the phases that a forward convolution computed over dx, and adds the bias. Where no tap lands there
// is only the bias. A thread writes RUN channels. Memory bounds it.
#include "kernels/conv/hip/gradients/dx_element.hiph"
#include "kernels/conv/hip/gradients/phases.hiph"

constexpr Index sample_blocks = PhasesD::blocks * PhasesH::blocks * PhasesW::blocks;

extern "C" __global__ void dgrad_interleave(const T* __restrict__ blocks, const T* __restrict__ bias,
                                            T* __restrict__ dx) {
    if (thread_number() >= dx_elements / RUN) return;
    const auto [at, channel] = DxElement::numbered(thread_number() * RUN);
    const Position phase{0, PhasesD::phase(at.d), PhasesH::phase(at.h), PhasesW::phase(at.w)};
    const int64_t filter =
        forward_filter(channel, (phase.d * PhasesH::phases + phase.h) * PhasesW::phases + phase.w);
    const Index block = (PhasesD::block(at.d) * PhasesH::blocks + PhasesH::block(at.h)) * PhasesW::blocks +
                        PhasesW::block(at.w);
    constexpr int64_t forward_filters = int64_t{channels} * phases;
    const int64_t offset =
        at.n * forward_filters * sample_blocks +
        (channels_last ? block * forward_filters + filter : filter * sample_blocks + block);

    float values[RUN] = {};
    if (phase.d >= 0 && phase.h >= 0 && phase.w >= 0) load_floats(blocks + offset, values);
#pragma unroll
    for (int index = 0; index < RUN; ++index) values[index] += bias_of(bias, channel + index);
    store_floats(dx + thread_number() * RUN, values);
}
