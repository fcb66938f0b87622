// One step of SGD, Adam or Lion. A workgroup takes a tile of THREADS * DEPTH runs of four elements, and each
// thread loads all its runs before it stores any. Four elements make 16 bytes of f32 state; the last, partial
// tile goes one element at a time. Nothing is reused, so memory bandwidth bounds it.
#include "kernels/common/portable.hiph"

enum class Rule { sgd, adam, lion };
constexpr Rule rule = Rule(RULE);

/// The host takes the complements and the bias corrections in f64.
struct Settings {
    float lr, decay, grad_scale;
    float beta1, complement1, beta2, complement2;
    float eps, inverse_correction1, inverse_correction2;
};

struct Tensors {
    T* w;
    const T* g;
    float* m;
    float* v;
};

template <int length>
struct Run {
    float w[length], g[length], m[length], v[length];

    DEVICE void load(const Tensors& from, int64_t at) {
        load_floats(from.w + at, w);
        load_floats(from.g + at, g);
        if constexpr (rule != Rule::sgd) load_floats(from.m + at, m);
        if constexpr (rule == Rule::adam) load_floats(from.v + at, v);
    }

    DEVICE void update(const Settings& s) {
#pragma unroll
        for (int i = 0; i < length; ++i) {
            const float gradient = g[i] * s.grad_scale;
            float direction = gradient;
            if constexpr (rule == Rule::adam) {
                m[i] = s.beta1 * m[i] + s.complement1 * gradient;
                v[i] = s.beta2 * v[i] + s.complement2 * gradient * gradient;
                direction = m[i] * s.inverse_correction1 *
                            fast_reciprocal(sqrtf(v[i] * s.inverse_correction2) + s.eps);
            } else if constexpr (rule == Rule::lion) {
                const float blend = s.beta1 * m[i] + s.complement1 * gradient;
                direction = float(blend > 0) - float(blend < 0);
                m[i] = s.beta2 * m[i] + s.complement2 * gradient;
            }
            w[i] -= s.lr * (direction + s.decay * w[i]);
        }
    }

    DEVICE void store(const Tensors& to, int64_t at) const {
        store_floats(to.w + at, w);
        if constexpr (rule != Rule::sgd) store_floats(to.m + at, m);
        if constexpr (rule == Rule::adam) store_floats(to.v + at, v);
    }
};

extern "C" __global__ __launch_bounds__(THREADS) void step(T* w, const T* g, float* m, float* v,
                                                           int64_t count, float lr, float decay,
                                                           float grad_scale, float beta1, float complement1,
                                                           float beta2, float complement2, float eps,
                                                           float inverse_correction1,
                                                           float inverse_correction2) {
    constexpr int tile = 4 * THREADS * DEPTH;
    const Tensors tensors{w, g, m, v};
    const Settings settings{lr,
                            decay,
                            grad_scale,
                            beta1,
                            complement1,
                            beta2,
                            complement2,
                            eps,
                            inverse_correction1,
                            inverse_correction2};
    const int64_t start = folded_workgroup() * tile;
    if (start + tile > count) {
        for (int64_t at = start + threadIdx.x; at < count; at += THREADS) {
            Run<1> run;
            run.load(tensors, at);
            run.update(settings);
            run.store(tensors, at);
        }
        return;
    }

    Run<4> runs[DEPTH];
#pragma unroll
    for (int i = 0; i < DEPTH; ++i) runs[i].load(tensors, start + 4 * (i * THREADS + threadIdx.x));
#pragma unroll
    for (int i = 0; i < DEPTH; ++i) {
        runs[i].update(settings);
        runs[i].store(tensors, start + 4 * (i * THREADS + threadIdx.x));
    }
}
