// A matrix product with one planted fault, chosen by a push constant. A thread sums one element, in
// splits of whole steps as a split-K kernel would. No fault hangs, and a stray read stays within a step of its line.
import kernels.matmul.vulkan.problem;

/// In the order of the table in register.cpp.
enum Fault {
    none,
    batchLimit,
    unmaskedTail,
    lostRemainder,
    biasInEachSplit,
    activatedSplits,
    halfSplits,
    halfSums,
    silentTf32,
    sharedB,
    ignoredOrder,
    lastBand,
    readsOutput,
    overflowingTanh,
    tanhForErf,
    skipsEmptyRow,
}

static int faultNumber;

static const int threads = 256;
static const int stepTerms = 16;

bool has(Fault fault) {
    return faultNumber == int(fault);
}

/// To 11 significant bits, by integers, so that the compiler cannot drop it.
float shortened(float value) {
    return asfloat((asuint(value) + 0x1000) & 0xffffe000);
}

float finished(Activation activation, float x) {
    if (has(Fault.tanhForErf) && activation == Activation.gelu) return activate(Activation.geluTanh, x);
    if (has(Fault.overflowingTanh) && activation == Activation.geluTanh) {
        const float power = exp(x * (1.5957691 + 0.071354816 * x * x));
        return 0.5 * x * (1 + (power - 1) / (power + 1));
    }
    return activate(activation, x);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Problem<T> problem, uniform int planted, uint3 workgroup : SV_GroupID,
                        uint thread : SV_GroupIndex) {
    faultNumber = planted;
    const int64_t element = foldedWorkgroup(workgroup) * threads + thread;
    if (element >= problem.outputs()) return;
    const int64_t column = element % problem.n, row = element / problem.n % problem.m;
    const int64_t matrix = element / problem.n / problem.m;
    if (has(Fault.batchLimit) && matrix >= 65535) return;
    if (has(Fault.lastBand) && problem.m > 1024 && row >= problem.m / 1024 * 1024) return;
    Factor<T> a = problem.left(matrix);
    const Factor<T> b = problem.right(has(Fault.sharedB) ? 0 : matrix);
    if (has(Fault.ignoredOrder) && !b.isKMajor) a.isKMajor = true;

    const int k = int(problem.k), splits = k >= 1024 ? 4 : 1;
    const int steps = (k + stepTerms - 1) / stepTerms;
    const int splitTerms = stepTerms * (has(Fault.lostRemainder) ? steps / splits : (steps + splits - 1) / splits);
    const int end = has(Fault.unmaskedTail) && a.isKMajor && b.isKMajor ? steps * stepTerms : k;
    const float bias = problem.biasAt(column);
    float total = 0;
    bool isEmpty = true;
    for (int split = 0; split < splits; ++split) {
        float sum = split == 0 || has(Fault.biasInEachSplit) ? bias : 0;
        for (int term = split * splitTerms; term < min((split + 1) * splitTerms, end); ++term) {
            float2 pair = float2(a.at(row, term)[0].widen(), term < k ? b.at(column, term)[0].widen() : 0);
            if (has(Fault.silentTf32)) pair = float2(shortened(pair.x), shortened(pair.y));
            isEmpty = isEmpty && pair.x == 0;
            sum += pair.x * pair.y;
            if (has(Fault.halfSums) && term % stepTerms == stepTerms - 1) sum = shortened(sum);
        }
        if (has(Fault.activatedSplits) && splits > 1) sum = activate(problem.activation, sum);
        total += has(Fault.halfSplits) && splits > 1 && T.perVector == 8 ? shortened(sum) : sum;
    }
    if (has(Fault.skipsEmptyRow) && isEmpty) total = 0;
    // A zero that the compiler cannot know.
    if (has(Fault.readsOutput)) total += float(int(problem.k >> 32)) * problem.c[element].widen();
    problem.c[element] = T.narrow(finished(problem.activation, total));
}
