// Differentiable building blocks for a network that runs one sample on each thread.
// A workgroup's threads must all make the same calls: they stage the weights, and sum the gradients, in shared memory.
module blocks;

import kernels.common.element;
import kernels.mlp.vulkan.activation;

public static const int threads = 32;
public static const int capacity = 64;
public static const int allRuns = capacity / 4;
/// A product makes this many runs of rows at a time.
static const int panelRuns = 4;

/// One sample's values at one layer, in runs of four. Those past the layer's size are 0. Only constant indices
/// keep it in registers, so a loop over its values works on a copy in shared memory.
public struct Vector : IDifferentiable {
    public float4 runs[allRuns];
}

/// Automatic differentiation keeps these in an array, where NVIDIA's compiler takes no pointers.
public struct Layer<T : IElement> {
    public uint64_t weightAddress;
    public uint64_t biasAddress;
    /// Of the workgroup's own partial sums of the gradients.
    public uint64_t weightSumAddress;
    public uint64_t biasSumAddress;
    public int inputs;
    public int outputs;
    public uint hasBias;
    public uint isColumnMajor;
    public Activation activation;
    public int thread;

    property T* weights { get { return (T*)weightAddress; } }
    property T* bias { get { return (T*)biasAddress; } }
    property float* weightSums { get { return (float*)weightSumAddress; } }
    property float* biasSums { get { return (float*)biasSumAddress; } }

    int place(int output, int input) { return isColumnMajor != 0 ? input * outputs + output : output * inputs + input; }
}

/// A row of runs for each thread. The second array also holds a panel of the weights.
static const int runPitch = allRuns + 1;
groupshared float4 firstRows[threads * runPitch];
groupshared float4 secondRows[threads * runPitch];

int runsOf(int count) { return (count + 3) / 4; }

/// Zero for the values from `count` on.
float4 upTo(int count, int run, float4 values) { return select(4 * run + int4(0, 1, 2, 3) < count, values, 0); }

[ForceInline]
void toFirstRow(Vector vector, int thread) {
    [ForceUnroll] for (int run = 0; run < allRuns; ++run) firstRows[thread * runPitch + run] = vector.runs[run];
}

[ForceInline]
void toSecondRow(Vector vector, int thread) {
    [ForceUnroll] for (int run = 0; run < allRuns; ++run) secondRows[thread * runPitch + run] = vector.runs[run];
}

[ForceInline]
Vector fromFirstRow(int count, int thread) {
    Vector vector;
    [ForceUnroll] for (int run = 0; run < allRuns; ++run) {
        vector.runs[run] = 0;
        if (4 * run < count) vector.runs[run] = firstRows[thread * runPitch + run];
    }
    return vector;
}

/// A run of `count` elements that lie `stride` apart.
float4 loadRun<T : IElement>(T* elements, int count, int stride, int run) {
    float4 values;
    [ForceUnroll] for (int i = 0; i < 4; ++i) values[i] = elements[min(4 * run + i, count - 1) * stride].widen();
    return upTo(count, run, values);
}

[ForceInline]
public Vector loadValues<T : IElement>(T* elements, int count, int thread) {
    for (int run = 0; run < runsOf(count); ++run) firstRows[thread * runPitch + run] = loadRun(elements, count, 1, run);
    return fromFirstRow(count, thread);
}

[ForceInline]
public void storeValues<T : IElement>(T* elements, int count, Vector vector, int thread) {
    toFirstRow(vector, thread);
    for (int i = 0; i < count; ++i) elements[i] = T.narrow(firstRows[thread * runPitch + i / 4][i % 4]);
}

/// The product of a matrix, whose element (row, term) lies at row * rowStride + term * termStride, and `x`.
[ForceInline]
Vector matrixVector<T : IElement>(T* matrix, int rows, int terms, int rowStride, int termStride, Vector x, int thread) {
    toFirstRow(x, thread);
    Vector result = {};
    [ForceUnroll] for (int top = 0; top < allRuns; top += panelRuns) if (4 * top < rows) {
        for (int at = thread; at < 4 * runsOf(terms) * panelRuns; at += threads) {
            const int term = at / panelRuns;
            const float4 weights = loadRun(matrix + min(term, terms - 1) * termStride, rows, rowStride, top + at % panelRuns);
            secondRows[at] = term < terms ? weights : 0;
        }
        GroupMemoryBarrierWithGroupSync();
        float4 sums[panelRuns] = {};
        for (int run = 0; run < runsOf(terms); ++run) {
            const float4 values = firstRows[thread * runPitch + run];
            [ForceUnroll] for (int i = 0; i < 4 * panelRuns; ++i)
                sums[i % panelRuns] += secondRows[4 * run * panelRuns + i] * values[i / panelRuns];
        }
        GroupMemoryBarrierWithGroupSync();
        [ForceUnroll] for (int i = 0; i < panelRuns; ++i) result.runs[top + i] = upTo(rows, top + i, sums[i]);
    }
    return result;
}

[ForceInline]
Vector transposedMatrixVector<T : IElement>(Layer<T> layer, Vector delta) {
    return matrixVector(layer.weights, layer.inputs, layer.outputs, layer.place(0, 1), layer.place(1, 0), delta, layer.thread);
}

/// Adds the workgroup's outer products of `delta` and (`x`, 1) to its sums for the weights and the bias.
[ForceInline]
void outerProductAccumulate<T : IElement>(Layer<T> layer, Vector delta, Vector x) {
    toFirstRow(x, layer.thread);
    toSecondRow(delta, layer.thread);
    GroupMemoryBarrierWithGroupSync();
    // A thread takes several outputs, so that their old sums are on their way together.
    for (int at = layer.thread; at < runsOf(layer.outputs) * (layer.inputs + 1); at += threads) {
        const int run = at / (layer.inputs + 1);
        const int input = at % (layer.inputs + 1);
        const bool isBias = input == layer.inputs;
        float* totals = isBias ? layer.biasSums : layer.weightSums + layer.place(0, input);
        const int stride = isBias ? 1 : layer.place(1, 0);
        const float4 old = loadRun(totals, layer.outputs, stride, run);
        float4 sums = 0;
        [ForceUnroll] for (int i = 0; i < threads; ++i)
            sums += secondRows[i * runPitch + run] * select(isBias, 1.0, firstRows[i * runPitch + input / 4][input % 4]);
        [ForceUnroll] for (int i = 0; i < 4; ++i) {
            if (4 * run + i < layer.outputs) totals[(4 * run + i) * stride] = old[i] + sums[i];
        }
    }
    GroupMemoryBarrierWithGroupSync();
}

/// W x + b.
[BackwardDerivative(affineBackward)]
public Vector affine<T : IElement>(no_diff Layer<T> layer, Vector x) {
    Vector z = matrixVector(layer.weights, layer.outputs, layer.inputs, layer.place(1, 0), layer.place(0, 1), x, layer.thread);
    const Vector bias = loadValues(layer.bias, layer.hasBias != 0 ? layer.outputs : 0, layer.thread);
    [ForceUnroll] for (int run = 0; run < allRuns; ++run) z.runs[run] += bias.runs[run];
    return z;
}

public void affineBackward<T : IElement>(Layer<T> layer, inout DifferentialPair<Vector> x, Vector delta) {
    outerProductAccumulate(layer, delta, x.p);
    x = diffPair(x.p, transposedMatrixVector(layer, delta));
}

/// The layer's activation of each value, rounded to T. The rounding has a slope of 1.
[BackwardDerivative(activateAllBackward)]
public Vector activateAll<T : IElement>(no_diff Layer<T> layer, Vector z) {
    toFirstRow(z, layer.thread);
    for (int run = 0; run < runsOf(layer.outputs); ++run) {
        float4 values = firstRows[layer.thread * runPitch + run];
        [ForceUnroll] for (int i = 0; i < 4; ++i) values[i] = T.narrow(activate(layer.activation, values[i])).widen();
        firstRows[layer.thread * runPitch + run] = upTo(layer.outputs, run, values);
    }
    return fromFirstRow(layer.outputs, layer.thread);
}

public void activateAllBackward<T : IElement>(Layer<T> layer, inout DifferentialPair<Vector> z, Vector feedback) {
    toFirstRow(z.p, layer.thread);
    toSecondRow(feedback, layer.thread);
    for (int run = 0; run < runsOf(layer.outputs); ++run) {
        const int at = layer.thread * runPitch + run;
        float4 values = firstRows[at];
        [ForceUnroll] for (int i = 0; i < 4; ++i) {
            var argument = diffPair(values[i], 0.0);
            bwd_diff(activate)(layer.activation, argument, secondRows[at][i]);
            values[i] = argument.d;
        }
        firstRows[at] = values;
    }
    z = diffPair(z.p, fromFirstRow(layer.outputs, layer.thread));
}

/// Adds the workgroup's values to `total`.
public void accumulate(float* total, float value, int thread) {
    firstRows[thread * runPitch] = value;
    GroupMemoryBarrierWithGroupSync();
    if (thread == 0) {
        for (int other = 1; other < threads; ++other) value += firstRows[other * runPitch].x;
        *total += value;
    }
    GroupMemoryBarrierWithGroupSync();
}
