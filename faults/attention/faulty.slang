// Attention with an element of `o` on each thread, an online softmax, and one planted fault. Each launch adds one
// split of the keys, so that no thread passes lavapipe's limit on loops.
import kernels.attention.vulkan.sizes;
import kernels.common.grid;

enum Fault : int {
    none,
    wrongCorner,
    strictMask,
    finiteMask,
    interleavedHeads,
    missedRescale,
    zeroMaximum,
    finiteMaximum,
    paddedKeys,
    emptyRow,
    lostSplit,
    lostTile,
    unweightedSplits,
    baseTwoLse,
    paddedScale,
    narrowScores,
    f16Sums,
}

[vk::constant_id(0)] const int planted = 0;

static const int threads = 64;
static const int tileKeys = 16;

bool has(Fault fault) { return planted == int(fault); }

/// To the 11 bits of f16. A driver may drop a pair of conversions.
float narrowed(float value) { return asfloat(asuint(value) + 0x1000 & 0xffffe000); }

struct Partial {
    float maximum;
    float total;
    float sum;

    [mutating]
    void add(Partial other, bool fadesSum) {
        const float highest = max(maximum, other.maximum);
        const float own = exp(maximum - highest);
        const float others = exp(other.maximum - highest);
        maximum = highest;
        total = total * own + other.total * others;
        sum = sum * (fadesSum ? own : 1) + other.sum * others;
        if (has(Fault.f16Sums)) sum = narrowed(sum);
    }
}

struct Row<T : IElement> {
    T* query;
    T* keys;
    T* values;
    Sizes sizes;
    int admitted;

    Partial key(int number) {
        const int start = number * sizes.kvHeads * sizes.dim;
        if (number >= sizes.keys) return {0, 1, 0};
        if (number >= admitted) return {-1e4, 1, values[start].widen()};
        float score = 0;
        for (int i = 0; i < sizes.dim; ++i) score += query[i].widen() * keys[start + i].widen();
        score *= has(Fault.paddedScale) ? sizes.scale * sqrt(sizes.dim / float((sizes.dim + 7) / 8 * 8)) : sizes.scale;
        return {has(Fault.narrowScores) ? narrowed(score) : score, 1, values[start].widen()};
    }

    Partial split(int first, int end) {
        Partial partial = {has(Fault.zeroMaximum) ? 0 : has(Fault.finiteMaximum) ? -65504 : lowest, 0, 0};
        for (int number = first; number < end; ++number) {
            if (has(Fault.lostTile) && number / tileKeys == 777) continue;
            partial.add(key(number), !has(Fault.missedRescale) || number != sizes.keys - 1 || number < tileKeys);
        }
        return partial;
    }
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* q, uniform T* k, uniform T* v, uniform T* o, uniform float* lse,
                        uniform Partial* partials, uniform Sizes sizes, uniform int split,
                        uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int at = int(foldedWorkgroup(workgroup)) * threads + thread;
    const int row = at / sizes.dim;
    if (row >= sizes.rows()) return;
    const int head = row % sizes.heads();
    const int query = row / sizes.heads() % sizes.queries;
    const int kvHead = has(Fault.interleavedHeads) ? head % sizes.kvHeads : head / sizes.group;
    const int start = (row / sizes.heads() / sizes.queries * sizes.keys * sizes.kvHeads + kvHead) * sizes.dim;
    const bool isCausal = sizes.diagonal < sizes.keys;
    int admitted = sizes.admitted(query);
    if (has(Fault.wrongCorner) && isCausal) admitted = min(query + 1, sizes.keys);
    if (has(Fault.strictMask) && isCausal && admitted % 64 == 1 && admitted > 1) --admitted;
    const Row<T> own = {q + row * sizes.dim, k + start, v + start + at % sizes.dim, sizes, admitted};

    const int wholeTiles = (admitted + tileKeys - 1) / tileKeys * tileKeys;
    int end = admitted;
    if (has(Fault.finiteMask)) end = min(wholeTiles, sizes.keys);
    if (has(Fault.paddedKeys) && !isCausal) end = wholeTiles;
    const int first = split * sizes.splitKeys;
    Partial all = {lowest, 0, 0};
    if (split > 0) all = partials[at];
    Partial next = own.split(first, min(first + sizes.splitKeys, end));
    if (has(Fault.unweightedSplits) && split > 0) next.maximum = all.maximum;
    if (!has(Fault.lostSplit) || split == 0 || first + sizes.splitKeys <= sizes.keys) all.add(next, true);
    partials[at] = all;
    if (split + 1 < sizes.splits) return;

    o[at] = T.narrow(admitted > 0 || has(Fault.emptyRow) ? all.sum / all.total : 0);
    const float logarithm = has(Fault.baseTwoLse) ? log2(all.total) : log(all.total);
    if (at % sizes.dim == 0) lse[sizes.lseOf(row)] = admitted > 0 ? all.maximum + logarithm : asfloat(0x7f800000);
}
