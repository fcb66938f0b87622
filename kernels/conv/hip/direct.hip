// Any convolution, by its definition. The shape comes as arguments, so four programs for each dtype serve
// every case: they load one channel or VECTOR of them, for one filter or for several. A thread sums PIXELS
// pixels for up to FILTERS filters of a group in registers, and neighbouring threads take neighbouring
// pixels, so a wave reads the same weights. Loads from the cache bound it.
#include "kernels/common/portable.hiph"

struct Axis {
    int64_t in, out, filter, stride, dilation, pad;

    /// Takes this axis's output coordinate off the end of `index`, and gives the input under its first tap.
    DEVICE int64_t take_corner(int64_t& index) const {
        const int64_t output = index % out;
        index /= out;
        return output * stride - pad;
    }

    DEVICE bool holds(int64_t input) const { return uint64_t(input) < uint64_t(in); }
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

/// An output position, and the input under its first tap.
struct Pixel {
    int64_t sample, position, d, h, w;
};

/// Single channels need several loads in flight. A group with one filter mostly has one channel too.
constexpr int unrolled_loads = VECTOR == 1 && FILTERS > 1 ? 4 : 1;

/// An input in the padding is null.
DEVICE void add_products(float (&sums)[PIXELS][FILTERS], const T* (&inputs)[PIXELS], int64_t input_offset,
                         const T* weights, const int64_t (&rows)[FILTERS]) {
    using Vector = Packed<T, VECTOR>;
    const float zeros[VECTOR] = {};
    Vector values[PIXELS];
#pragma unroll
    for (int p = 0; p < PIXELS; ++p)
        values[p] = inputs[p] != nullptr ? load_packed<VECTOR>(inputs[p] + input_offset) : Vector::of(zeros);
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

#define AXIS_PARAMETERS(a)                                                                         \
    int64_t in_##a, int64_t out_##a, int64_t filter_##a, int64_t stride_##a, int64_t dilation_##a, \
        int64_t pad_##a
#define AXIS(a)                                                        \
    Axis {                                                             \
        in_##a, out_##a, filter_##a, stride_##a, dilation_##a, pad_##a \
    }

extern "C" __global__ void __launch_bounds__(THREADS)
    direct(const T* __restrict__ x, const T* __restrict__ w, const T* __restrict__ bias, T* __restrict__ y,
           uint32_t has_bias, uint32_t channels_last, int64_t samples, int64_t groups, int64_t group_channels,
           int64_t group_filters, AXIS_PARAMETERS(d), AXIS_PARAMETERS(h), AXIS_PARAMETERS(w)) {
    const Axis depth = AXIS(d);
    const Axis height = AXIS(h);
    const Axis width = AXIS(w);
    const int64_t positions = depth.out * height.out * width.out;
    const Pitches x_pitch(groups * group_channels, depth.in * height.in * width.in, channels_last);
    const Pitches w_pitch(group_channels, depth.filter * height.filter * width.filter, channels_last);
    const Pitches y_pitch(groups * group_filters, positions, channels_last);

    // A thread's pixels lie a `share` apart.
    const int64_t share = (samples * positions + PIXELS - 1) / PIXELS;
    const int64_t thread = folded_workgroup() * blockDim.x + threadIdx.x;
    const int64_t runs = (group_filters + FILTERS - 1) / FILTERS;
    const int64_t group = thread / share / runs;
    if (group >= groups) return;
    const int64_t in_group = thread / share % runs * FILTERS;
    const int64_t filter = group * group_filters + in_group;
    const int count = min(group_filters - in_group, int64_t{FILTERS});
    x += group * group_channels * x_pitch.channel;
    w += filter * w_pitch.outer;

    Pixel pixels[PIXELS];
#pragma unroll
    for (int p = 0; p < PIXELS; ++p) {
        int64_t index = thread % share + p * share;
        pixels[p].position = index % positions;
        pixels[p].w = width.take_corner(index);
        pixels[p].h = height.take_corner(index);
        pixels[p].d = depth.take_corner(index);
        pixels[p].sample = index;
    }
    // A short run repeats its last filter, so that no branch holds up the loads.
    int64_t rows[FILTERS];
#pragma unroll
    for (int f = 0; f < FILTERS; ++f) rows[f] = min(f, count - 1) * w_pitch.outer;

    // Unsigned, since a place in the padding may be too far off for an offset.
    const auto offset_of = [&](uint64_t at_d, uint64_t at_h, uint64_t at_w) {
        return ((at_d * height.in + at_h) * width.in + at_w) * x_pitch.position;
    };
    uint64_t corners[PIXELS];
#pragma unroll
    for (int p = 0; p < PIXELS; ++p)
        corners[p] = pixels[p].sample * x_pitch.outer + offset_of(pixels[p].d, pixels[p].h, pixels[p].w);

    float sums[PIXELS][FILTERS] = {};
    for (int64_t tap_d = 0; tap_d < depth.filter; ++tap_d) {
        for (int64_t tap_h = 0; tap_h < height.filter; ++tap_h) {
            bool has_line[PIXELS];
#pragma unroll
            for (int p = 0; p < PIXELS; ++p) {
                has_line[p] = pixels[p].sample < samples &&
                              depth.holds(pixels[p].d + tap_d * depth.dilation) &&
                              height.holds(pixels[p].h + tap_h * height.dilation);
            }
            for (int64_t tap_w = 0; tap_w < width.filter; ++tap_w, w += w_pitch.position) {
                const uint64_t reach =
                    offset_of(tap_d * depth.dilation, tap_h * height.dilation, tap_w * width.dilation);
                const T* inputs[PIXELS];
#pragma unroll
                for (int p = 0; p < PIXELS; ++p) {
                    const bool exists = has_line[p] && width.holds(pixels[p].w + tap_w * width.dilation);
                    inputs[p] = exists ? x + (corners[p] + reach) : nullptr;
                }
#pragma unroll unrolled_loads
                for (int64_t channel = 0; channel < group_channels; channel += VECTOR)
                    add_products(sums, inputs, channel * x_pitch.channel, w + channel * w_pitch.channel,
                                 rows);
            }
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
