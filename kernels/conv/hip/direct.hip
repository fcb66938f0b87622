// Any convolution, by its definition. The shape comes as arguments, so one program for each dtype serves
// every case. A thread sums one pixel for up to FILTERS filters of a group in registers, and neighbouring
// threads take neighbouring pixels, so a wave reads the same weights. Loads from the cache bound it.
#include "kernels/common/portable.hiph"

struct Axis {
    int64_t in, out, filter, stride, dilation, pad;

    /// Takes this axis's output coordinate off the end of `index`, and gives the input under its first tap.
    DEVICE int64_t take_corner(int64_t& index) const {
        const int64_t output = index % out;
        index /= out;
        return output * stride - pad;
    }

    DEVICE bool holds(int64_t input) const { return input >= 0 && input < in; }
};

/// The distances between neighbours in a dense tensor [outer][channel][position], or with the last two
/// swapped.
struct Pitches {
    int64_t outer, channel, position;

    DEVICE Pitches(int64_t channels, int64_t positions, bool channels_last)
        : outer(channels * positions),
          channel(channels_last ? 1 : positions),
          position(channels_last ? channels : 1) {}
};

#define AXIS_PARAMETERS(a)                                                                         \
    int64_t in_##a, int64_t out_##a, int64_t filter_##a, int64_t stride_##a, int64_t dilation_##a, \
        int64_t pad_##a
#define AXIS(a)                                                        \
    Axis {                                                             \
        in_##a, out_##a, filter_##a, stride_##a, dilation_##a, pad_##a \
    }

extern "C" __global__ void direct(const T* __restrict__ x, const T* __restrict__ w,
                                  const T* __restrict__ bias, T* __restrict__ y, uint32_t has_bias,
                                  uint32_t channels_last, int64_t samples, int64_t groups,
                                  int64_t group_channels, int64_t group_filters, AXIS_PARAMETERS(d),
                                  AXIS_PARAMETERS(h), AXIS_PARAMETERS(w)) {
    const Axis depth = AXIS(d);
    const Axis height = AXIS(h);
    const Axis width = AXIS(w);
    const int64_t positions = depth.out * height.out * width.out;
    const Pitches x_pitch(groups * group_channels, depth.in * height.in * width.in, channels_last);
    const Pitches w_pitch(group_channels, depth.filter * height.filter * width.filter, channels_last);
    const Pitches y_pitch(groups * group_filters, positions, channels_last);

    int64_t index = folded_workgroup() * blockDim.x + threadIdx.x;
    const int64_t position = index % positions;
    const int64_t corner_w = width.take_corner(index);
    const int64_t corner_h = height.take_corner(index);
    const int64_t corner_d = depth.take_corner(index);
    const int64_t runs = (group_filters + FILTERS - 1) / FILTERS;
    const int64_t sample = index / (runs * groups);
    if (sample >= samples) return;
    const int64_t group = index / runs % groups;
    const int64_t in_group = index % runs * FILTERS;
    const int64_t filter = group * group_filters + in_group;
    const int count = min(group_filters - in_group, int64_t{FILTERS});
    x += sample * x_pitch.outer + group * group_channels * x_pitch.channel;
    w += filter * w_pitch.outer;
    y += sample * y_pitch.outer + filter * y_pitch.channel + position * y_pitch.position;

    // A short run repeats its last filter, so that no branch holds up the loads.
    int64_t rows[FILTERS];
#pragma unroll
    for (int f = 0; f < FILTERS; ++f) rows[f] = min(f, count - 1) * w_pitch.outer;
    float sums[FILTERS] = {};
    for (int64_t tap_d = 0; tap_d < depth.filter; ++tap_d) {
        for (int64_t tap_h = 0; tap_h < height.filter; ++tap_h) {
            for (int64_t tap_w = 0; tap_w < width.filter; ++tap_w, w += w_pitch.position) {
                const int64_t at_d = corner_d + tap_d * depth.dilation;
                const int64_t at_h = corner_h + tap_h * height.dilation;
                const int64_t at_w = corner_w + tap_w * width.dilation;
                if (!depth.holds(at_d) || !height.holds(at_h) || !width.holds(at_w)) continue;
                const T* inputs = x + ((at_d * height.in + at_h) * width.in + at_w) * x_pitch.position;
#pragma unroll 1
                for (int64_t channel = 0; channel < group_channels; ++channel) {
                    const float value = float(inputs[channel * x_pitch.channel]);
                    const T* weights = w + channel * w_pitch.channel;
#pragma unroll
                    for (int f = 0; f < FILTERS; ++f) sums[f] = fmaf(value, float(weights[rows[f]]), sums[f]);
                }
            }
        }
    }
#pragma unroll
    for (int f = 0; f < FILTERS; ++f) {
        if (f < count) y[f * y_pitch.channel] = T(sums[f] + (has_bias ? float(bias[filter + f]) : 0.0F));
    }
}
