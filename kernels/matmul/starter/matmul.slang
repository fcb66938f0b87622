// A plain matrix product to start from: one output a thread, summed serially in f32. Nothing is reused, so loads
// bound it. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> a;
[[vk::binding(1)]] StructuredBuffer<T> b;
[[vk::binding(2)]] StructuredBuffer<T> bias;
[[vk::binding(3)]] RWStructuredBuffer<T> c;

/// In the order of the manifest's `scalars`. An order is 0 for row and 1 for column.
struct Sizes {
    int batch, m, n, k, aOrder, bOrder, hasBias, activation;
};

[[vk::push_constant]] ConstantBuffer<Sizes> s;

static const int threads = 256;

float sigmoid(float x) {
    return x < -80.0f ? 0.0f : 1.0f / (1.0f + exp(-x));
}

/// The normal distribution function, from Abramowitz and Stegun's 7.1.26.
float normalShare(float x) {
    const float z = (x < 0.0f ? -x : x) * 0.70710678f;
    const float t = 1.0f / (1.0f + 0.3275911f * z);
    const float series = 0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f)));
    const float tail = z > 9.0f ? 0.0f : 0.5f * t * series * exp(-z * z);
    return x < 0.0f ? tail : 1.0f - tail;
}

/// 0 to 4 are identity, relu, swish, gelu and gelu-tanh.
float activate(float x) {
    if (s.activation == 1) return x > 0.0f ? x : 0.0f;
    if (s.activation == 2) return x * sigmoid(x);
    if (s.activation == 3) return x * normalShare(x);
    if (s.activation == 4) return x * sigmoid(x * (1.5957691f + 0.071354816f * x * x));
    return x;
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main(uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int element = int((group.y * 65535 + group.x) * threads + thread);
    if (element >= s.batch * s.m * s.n) return;
    const int column = element % s.n;
    const int row = element / s.n % s.m;
    const int product = element / s.n / s.m;

    float sum = 0;
    for (int term = 0; term < s.k; ++term) {
        const int inA = s.aOrder == 0 ? row * s.k + term : term * s.m + row;
        const int inB = s.bOrder == 0 ? term * s.n + column : column * s.k + term;
        sum += float(a[product * s.m * s.k + inA]) * float(b[product * s.n * s.k + inB]);
    }
    if (s.hasBias != 0) sum += float(bias[column]);
    c[element] = T(activate(sum));
}
