// Plain attention to start from: a workgroup takes one query of one head, and 64 columns of its result. Each thread
// scores one key of a tile, and then adds the tile's values to one column, with an online softmax. A load for each
// multiply-add bounds it. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> q;
[[vk::binding(1)]] StructuredBuffer<T> k;
[[vk::binding(2)]] StructuredBuffer<T> v;
[[vk::binding(3)]] RWStructuredBuffer<T> o;
[[vk::binding(4)]] RWStructuredBuffer<float> lse;

/// In the order of the manifest's `scalars`. Query i admits the keys j <= i + diagonal.
struct Scalars {
    int batch, heads, kvHeads, queries, keys, dim, diagonal;
    float scale;
};

[[vk::push_constant]] ConstantBuffer<Scalars> s;

static const int threads = 64;
static const float lowest = -3e38;

groupshared float scores[threads];

[shader("compute")]
[numthreads(threads, 1, 1)]
void main(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int row = int(workgroup.y * 65535 + workgroup.x);
    if (row >= s.batch * s.queries * s.heads) return;
    const int column = int(workgroup.z) * threads + int(thread);
    const int head = row % s.heads;
    const int query = row / s.heads % s.queries;
    const int sequence = row / s.heads / s.queries;
    const int firstKey = (sequence * s.keys * s.kvHeads + head / (s.heads / s.kvHeads)) * s.dim;
    const int keyStride = s.kvHeads * s.dim;
    const int admitted = min(query + s.diagonal + 1, s.keys);

    float maximum = lowest;
    float total = 0;
    float sum = 0;
    for (int first = 0; first < admitted; first += threads) {
        const int count = min(admitted - first, threads);
        const int own = firstKey + (first + min(int(thread), count - 1)) * keyStride;
        float score = 0;
        for (int i = 0; i < s.dim; ++i) score += float(q[row * s.dim + i]) * float(k[own + i]);
        scores[thread] = score * s.scale;
        GroupMemoryBarrierWithGroupSync();

        float highest = maximum;
        for (int key = 0; key < count; ++key) highest = max(highest, scores[key]);
        const float fade = exp(maximum - highest);
        maximum = highest;
        total *= fade;
        sum *= fade;
        for (int key = 0; key < count; ++key) {
            const float weight = exp(scores[key] - maximum);
            total += weight;
            sum += weight * float(v[firstKey + (first + key) * keyStride + min(column, s.dim - 1)]);
        }
        GroupMemoryBarrierWithGroupSync();
    }

    if (column < s.dim) o[row * s.dim + column] = T(admitted > 0 ? sum / total : 0);
    // With no key, the logarithm of 0 is the right infinity.
    if (column == 0) lse[(sequence * s.heads + head) * s.queries + query] = maximum + log(total);
}
