// Normalisation for any shape on any device. A team of `lanes` threads reads its group three times, an
// element at a time: for the mean, the variance and the output. Sums meet in a tree in shared memory. Latency
// bounds it, and a few large groups leave most of the device idle.
#include "kernels/common/tree_reduction.hiph"
#include "kernels/norm/hip/common.hiph"
#include "kernels/norm/hip/geometry.hiph"

struct Sum {
    float value;

    DEVICE void add(const Sum& other) { value += other.value; }
};

extern "C" __global__ __launch_bounds__(THREADS) void normalise(const T* x, const void* gammas,
                                                                const void* betas, T* y, float* means,
                                                                float* rstds, int64_t samples,
                                                                int64_t channels, int64_t spatial,
                                                                int64_t groups, int channels_last,
                                                                uint32_t form_bits, int lanes, float eps) {
    const Geometry geometry{samples, channels, spatial, groups, channels_last};
    const Form form{form_bits};
    const int lane = threadIdx.x % lanes;
    const int64_t group = folded_workgroup() * (THREADS / lanes) + threadIdx.x / lanes;
    const auto mean_of = [&](auto term) {
        Sum sum{};
        geometry.for_each_in_group(group, lane, lanes, [&](int64_t at, int64_t) { sum.add({term(x[at])}); });
        return tree_merge(sum, lanes).value / float(geometry.group_size());
    };
    const float mean = form.is_centred() ? mean_of([](float value) { return value; }) : 0;
    const float rstd =
        fast_rsqrt(mean_of([&](float value) { return (value - mean) * (value - mean); }) + eps);

    geometry.for_each_in_group(group, lane, lanes, [&](int64_t at, int64_t channel) {
        float gamma;
        float beta;
        Affine{form, gammas, betas}.load(channel, gamma, beta);
        y[at] = T(activate(form, (float(x[at]) - mean) * rstd * gamma + beta));
    });
    if (lane == 0 && group < samples * groups) {
        if (form.is_centred()) means[group] = mean;
        rstds[group] = rstd;
    }
}
