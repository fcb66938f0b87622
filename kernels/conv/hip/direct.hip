// Any convolution, by its definition. The shape comes as arguments, so a few programs for each dtype serve
// every case: they load VECTOR channels at once, for one filter or for several. A thread sums PIXELS pixels
// for a run of up to FILTERS filters of a group in registers. Loads from the cache bound it.
#include "kernels/common/portable.hiph"

using Index = INDEX;
using Unsigned = unsigned INDEX;

struct Axis {
    Index in, out, filter, stride, dilation, pad;

    /// Takes this axis's output coordinate off the end of `index`, and gives the input under its first tap.
    DEVICE Index take_corner(Index& index) const {
        const Index output = index % out;
        index /= out;
        return output * stride - pad;
    }

    DEVICE bool holds(Index input) const { return Unsigned(input) < Unsigned(in); }
};

/// The distances between neighbours in a dense tensor [outer][channel][position], or with the last two
/// swapped.
struct Pitches {
    Index outer, channel, position;

    DEVICE Pitches(Index channels, Index positions, bool channels_last)
        : outer(channels * positions),
          channel(channels_last ? 1 : positions),
          position(channels_last ? channels : 1) {}
};

/// An output position, and the input under its first tap.
struct Pixel {
    Index sample, position, d, h, w;
};

/// Single channels need several loads in flight. A group with one filter mostly has one channel too.
constexpr int unrolled_loads = VECTOR == 1 && FILTERS > 1 ? 4 : 1;

/// The offset of an input in the padding is negative.
DEVICE void add_products(float (&sums)[PIXELS][FILTERS], const T* inputs, const Index (&offsets)[PIXELS],
                         const T* weights, const Index (&rows)[FILTERS]) {
    using Vector = Packed<T, VECTOR>;
    const float zeros[VECTOR] = {};
    Vector values[PIXELS];
#pragma unroll
    for (int p = 0; p < PIXELS; ++p)
        values[p] = offsets[p] >= 0 ? load_packed<VECTOR>(inputs + offsets[p]) : Vector::of(zeros);
#pragma unroll
    for (int f = 0; f < FILTERS; ++f) {
        const Vector factors = load_packed<VECTOR>(weights + rows[f]);
#pragma unroll
        for (int at = 0; at < VECTOR * PIXELS; ++at) {
            float& sum = sums[at % PIXELS][f];
            sum = fmaf(values[at % PIXELS][at / PIXELS], factors[at / PIXELS], sum);
        }
    }
}

#define AXIS_PARAMETERS(a) \
    Index in_##a, Index out_##a, Index filter_##a, Index stride_##a, Index dilation_##a, Index pad_##a
#define AXIS(a)                                                        \
    Axis {                                                             \
        in_##a, out_##a, filter_##a, stride_##a, dilation_##a, pad_##a \
    }

/// `abreast` neighbouring threads take the same pixels, for neighbouring runs. Unless three resident
/// workgroups are said to be enough, NVIDIA's compiler saves registers and keeps too few loads in flight.
extern "C" __global__ void __launch_bounds__(THREADS, 3)
    direct(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ bias, T* __restrict__ y,
           Index has_bias, Index channels_last, Index abreast, Index samples, Index groups,
           Index group_channels, Index group_filters, AXIS_PARAMETERS(d), AXIS_PARAMETERS(h),
           AXIS_PARAMETERS(w)) {
    const Axis depth = AXIS(d);
    const Axis height = AXIS(h);
    const Axis width = AXIS(w);
    const Index positions = depth.out * height.out * width.out;
    const Pitches x_pitch(groups * group_channels, depth.in * height.in * width.in, channels_last);
    const Pitches w_pitch(group_channels, depth.filter * height.filter * width.filter, channels_last);
    const Pitches y_pitch(groups * group_filters, positions, channels_last);

    // A thread's pixels lie a `share` apart.
    const Index share = (samples * positions + PIXELS - 1) / PIXELS;
    const Index thread = folded_workgroup() * blockDim.x + threadIdx.x;
    const Index runs = (group_filters + FILTERS - 1) / FILTERS;
    const Index run = thread / abreast / share * abreast + thread % abreast;
    const Index group = run / runs;
    if (group >= groups) return;
    const Index in_group = run % runs * FILTERS;
    const Index filter = group * group_filters + in_group;
    const int count = min(group_filters - in_group, Index{FILTERS});
    x += group * group_channels * x_pitch.channel;
    w += filter * w_pitch.outer;

    Pixel pixels[PIXELS];
#pragma unroll
    for (int p = 0; p < PIXELS; ++p) {
        Index index = thread / abreast % share + p * share;
        pixels[p].position = index % positions;
        pixels[p].w = width.take_corner(index);
        pixels[p].h = height.take_corner(index);
        pixels[p].d = depth.take_corner(index);
        pixels[p].sample = index;
    }
    // A short run repeats its last filter, so that no branch holds up the loads.
    Index rows[FILTERS];
#pragma unroll
    for (int f = 0; f < FILTERS; ++f) rows[f] = min(f, count - 1) * w_pitch.outer;

    // Unsigned, since a place in the padding may be too far off for an offset.
    const auto offset_of = [&](Unsigned at_d, Unsigned at_h, Unsigned at_w) {
        return ((at_d * height.in + at_h) * width.in + at_w) * x_pitch.position;
    };
    Unsigned corners[PIXELS];
#pragma unroll
    for (int p = 0; p < PIXELS; ++p)
        corners[p] = pixels[p].sample * x_pitch.outer + offset_of(pixels[p].d, pixels[p].h, pixels[p].w);

    float sums[PIXELS][FILTERS] = {};
    const auto add_line = [&](Index first_channel, Index tap_d, Index tap_h) {
        bool has_line[PIXELS];
#pragma unroll
        for (int p = 0; p < PIXELS; ++p) {
            has_line[p] = pixels[p].sample < samples && depth.holds(pixels[p].d + tap_d * depth.dilation) &&
                          height.holds(pixels[p].h + tap_h * height.dilation);
        }
        const Index end = min(first_channel + CHUNK, group_channels);
#pragma unroll 1
        for (Index tap_w = 0; tap_w < width.filter; ++tap_w) {
            const Unsigned reach =
                offset_of(tap_d * depth.dilation, tap_h * height.dilation, tap_w * width.dilation);
            const Index tap = (tap_d * height.filter + tap_h) * width.filter + tap_w;
            Index offsets[PIXELS];
#pragma unroll
            for (int p = 0; p < PIXELS; ++p) {
                const bool exists = has_line[p] && width.holds(pixels[p].w + tap_w * width.dilation);
                offsets[p] = exists ? Index(corners[p] + reach) : -1;
            }
#pragma unroll unrolled_loads
            for (Index channel = first_channel; channel < end; channel += VECTOR)
                add_products(sums, x + channel * x_pitch.channel, offsets,
                             w + (tap * w_pitch.position + channel * w_pitch.channel), rows);
        }
    };
    // All taps of a few channels at a time, while those are in the cache.
    for (Index channel = 0; channel < group_channels; channel += CHUNK) {
        for (Index tap_d = 0; tap_d < depth.filter; ++tap_d) {
            for (Index tap_h = 0; tap_h < height.filter; ++tap_h) add_line(channel, tap_d, tap_h);
        }
    }
#pragma unroll
    for (int p = 0; p < PIXELS; ++p) {
        if (pixels[p].sample >= samples) break;
        T* to = y + pixels[p].sample * y_pitch.outer + filter * y_pitch.channel +
                pixels[p].position * y_pitch.position;
#pragma unroll
        for (int f = 0; f < FILTERS; ++f) {
            if (f < count)
                to[f * y_pitch.channel] = T(sums[p][f] + (has_bias ? float(bias[filter + f]) : 0.0F));
        }
    }
}
