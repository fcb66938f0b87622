// Turns w into the filters of the forward convolution that computes dgrad: flipped, with channels and filters
// exchanged, and dealt out to the phases. Neighbouring threads read neighbouring channels, and each writes
// RUN filters' weights at once. Latency bounds it.
#include "kernels/common/dependent_launch.hiph"
#include "kernels/conv/hip/gradients/phases.hiph"

constexpr Index forward_taps = PhasesD::filter * PhasesH::filter * PhasesW::filter;
constexpr Index runs = group_filters / RUN;

extern "C" __global__ void dgrad_filters(const T* __restrict__ w, T* __restrict__ packed) {
    launch_dependents();
    // Pairs of runs fill a sector of memory, so they go to neighbouring threads.
    constexpr Index pair = runs % 2 == 0 ? 2 : 1;
    const auto [rest, phase_number, in_group, near] =
        Position::of(thread_number(), phases, group_channels, pair);
    const Index tap_number = rest % forward_taps;
    const Index far = rest / forward_taps % (runs / pair);
    const Index group = rest / forward_taps / (runs / pair);
    if (group >= groups) return;
    const Position phase = Position::of(phase_number, PhasesD::phases, PhasesH::phases, PhasesW::phases);
    const Position tap = Position::of(tap_number, PhasesD::filter, PhasesH::filter, PhasesW::filter);
    const Position source{0, PhasesD::source_tap(phase.d, tap.d), PhasesH::source_tap(phase.h, tap.h),
                          PhasesW::source_tap(phase.w, tap.w)};
    const Index first = (far * pair + near) * RUN;

    float values[RUN] = {};
    if (source.d >= 0 && source.h >= 0 && source.w >= 0) {
        const T* weights =
            w + w_offset(group * group_filters + first,
                         (source.d * Height::filter + source.h) * Width::filter + source.w, in_group);
#pragma unroll
        for (int index = 0; index < RUN; ++index) values[index] = float(weights[index * reduction]);
    }
    const Index term = channels_last ? tap_number * group_filters + first : first * forward_taps + tap_number;
    store_floats(
        packed +
            forward_filter(group * group_channels + in_group, phase_number) * forward_taps * group_filters +
            term,
        values);
}
