// The backward pass for any shape on any device, an element at a time. For dx, a team of `lanes` threads
// reads its group twice. For dgamma and dbeta, a team reads its channel once. Sums meet in a tree in shared
// memory. Latency bounds it.
#include "kernels/common/tree_reduction.hiph"
#include "kernels/norm/hip/backward.hiph"
#include "kernels/norm/hip/geometry.hiph"

struct Element {
    float normal, d, g;

    DEVICE Element(const Affine& affine, int64_t channel, const Saved& saved, float x, float dy) {
        float gamma;
        float beta;
        affine.load(channel, gamma, beta);
        normal = saved.normal(x);
        d = through_activation(affine.form, dy, normal, gamma, beta);
        g = d * gamma;
    }
};

extern "C" __global__ __launch_bounds__(THREADS) void input_gradient(
    const T* dy, const T* x, const void* gammas, const void* betas, const float* means, const float* rstds,
    T* dx, int64_t samples, int64_t channels, int64_t spatial, int64_t groups, int channels_last,
    uint32_t form_bits, int lanes) {
    const Geometry geometry{samples, channels, spatial, groups, channels_last};
    const Affine affine{{form_bits}, gammas, betas};
    const int lane = threadIdx.x % lanes;
    const int64_t group = folded_workgroup() * (THREADS / lanes) + threadIdx.x / lanes;
    const Saved saved = Saved::of(affine.form, means, rstds, min(group, samples * groups - 1));

    Sums sums{};
    geometry.for_each_in_group(group, lane, lanes, [&](int64_t at, int64_t channel) {
        const Element element(affine, channel, saved, x[at], dy[at]);
        sums.add(element.g, element.normal);
    });
    sums = tree_merge(sums, lanes).times(1 / float(geometry.group_size()));
    geometry.for_each_in_group(group, lane, lanes, [&](int64_t at, int64_t channel) {
        const Element element(affine, channel, saved, x[at], dy[at]);
        dx[at] = T(saved.dx(affine.form, element.g, element.normal, sums));
    });
}

extern "C" __global__ __launch_bounds__(THREADS) void affine_gradient(
    const T* dy, const T* x, const void* gammas, const void* betas, const float* means, const float* rstds,
    float* dgamma, float* dbeta, int64_t samples, int64_t channels, int64_t spatial, int64_t groups,
    int channels_last, uint32_t form_bits, int lanes) {
    const Geometry geometry{samples, channels, spatial, groups, channels_last};
    const Affine affine{{form_bits}, gammas, betas};
    // Neighbouring threads read neighbouring elements.
    const int teams = THREADS / lanes;
    const int spacing = channels_last ? teams : 1;
    const int lane = threadIdx.x / spacing % lanes;
    const int64_t channel =
        folded_workgroup() * teams + (channels_last ? threadIdx.x % teams : threadIdx.x / lanes);

    Sums sums{};
    for (int64_t i = lane; channel < channels && i < samples * spatial; i += lanes) {
        const int64_t sample = i / spatial;
        const int64_t at = geometry.offset(sample, channel, i % spatial);
        const Saved saved =
            Saved::of(affine.form, means, rstds, sample * groups + channel / (channels / groups));
        const Element element(affine, channel, saved, x[at], dy[at]);
        sums.add(element.d, element.normal);
    }
    sums = tree_merge(sums, lanes, spacing);
    if (lane != 0 || channel >= channels) return;
    dgamma[channel] = sums.weighted;
    if (affine.form.writes_dbeta()) dbeta[channel] = sums.plain;
}
