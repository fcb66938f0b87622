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

static const int runPitch = allRuns + 1;

/// A row of runs for each thread.
groupshared float4 sharedValues[threads * runPitch];
/// What they are multiplied with: such rows of deltas, or a panel of the weights. Each use ends on a barrier.
groupshared float4 sharedFactors[threads * runPitch];

int runsOf(int count) { return (count + 3) / 4; }

float4 zeroFrom(int count, int run, float4 values) { return select(4 * run + int4(0, 1, 2, 3) < count, values, 0); }

[ForceInline]
void shareValues(Vector vector, int thread) {
    [ForceUnroll] for (int run = 0; run < allRuns; ++run) sharedValues[thread * runPitch + run] = vector.runs[run];
}

[ForceInline]
void shareFactors(Vector vector, int thread) {
    [ForceUnroll] for (int run = 0; run < allRuns; ++run) sharedFactors[thread * runPitch + run] = vector.runs[run];
}

[ForceInline]
Vector takeValues(int count, int thread) {
    Vector vector;
    [ForceUnroll] for (int run = 0; run < allRuns; ++run) {
        vector.runs[run] = 0;
        if (4 * run < count) vector.runs[run] = sharedValues[thread * runPitch + run];
    }
    return vector;
}

/// A run of `count` elements that lie `stride` apart.
float4 loadRun<T : IElement>(T* elements, int count, int stride, int run) {
    float4 values;
    [ForceUnroll] for (int i = 0; i < 4; ++i) values[i] = elements[min(4 * run + i, count - 1) * stride].widen();
    return zeroFrom(count, run, values);
}

[ForceInline]
public Vector loadValues<T : IElement>(T* elements, int count, int thread) {
    for (int run = 0; run < runsOf(count); ++run) sharedValues[thread * runPitch + run] = loadRun(elements, count, 1, run);
    return takeValues(count, thread);
}

[ForceInline]
public void storeValues<T : IElement>(T* elements, int count, Vector vector, int thread) {
    shareValues(vector, thread);
    for (int i = 0; i < count; ++i) elements[i] = T.narrow(sharedValues[thread * runPitch + i / 4][i % 4]);
}

/// The product of a matrix, whose element (row, term) lies at row * rowStride + term * termStride, and `x`.
[ForceInline]
Vector matrixVector<T : IElement>(T* matrix, int rows, int terms, int rowStride, int termStride, Vector x, int thread) {
    shareValues(x, thread);
    Vector result = {};
    [ForceUnroll] for (int top = 0; top < allRuns; top += panelRuns) if (4 * top < rows) {
        for (int at = thread; at < 4 * runsOf(terms) * panelRuns; at += threads) {
            const int term = at / panelRuns;
            const float4 weights = loadRun(matrix + min(term, terms - 1) * termStride, rows, rowStride, top + at % panelRuns);
            sharedFactors[at] = term < terms ? weights : 0;
        }
        GroupMemoryBarrierWithGroupSync();
        float4 sums[panelRuns] = {};
        for (int run = 0; run < runsOf(terms); ++run) {
            const float4 values = sharedValues[thread * runPitch + run];
            [ForceUnroll] for (int i = 0; i < 4 * panelRuns; ++i)
                sums[i % panelRuns] += sharedFactors[4 * run * panelRuns + i] * values[i / panelRuns];
        }
        GroupMemoryBarrierWithGroupSync();
        [ForceUnroll] for (int i = 0; i < panelRuns; ++i) result.runs[top + i] = zeroFrom(rows, top + i, sums[i]);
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
    shareValues(x, layer.thread);
    shareFactors(delta, layer.thread);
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
            sums += sharedFactors[i * runPitch + run] * select(isBias, 1.0, sharedValues[i * runPitch + input / 4][input % 4]);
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
    shareValues(z, layer.thread);
    for (int run = 0; run < runsOf(layer.outputs); ++run) {
        float4 values = sharedValues[layer.thread * runPitch + run];
        [ForceUnroll] for (int i = 0; i < 4; ++i) values[i] = T.narrow(activate(layer.activation, values[i])).widen();
        sharedValues[layer.thread * runPitch + run] = zeroFrom(layer.outputs, run, values);
    }
    return takeValues(layer.outputs, layer.thread);
}

public void activateAllBackward<T : IElement>(Layer<T> layer, inout DifferentialPair<Vector> z, Vector feedback) {
    shareValues(z.p, layer.thread);
    shareFactors(feedback, layer.thread);
    for (int run = 0; run < runsOf(layer.outputs); ++run) {
        const int at = layer.thread * runPitch + run;
        float4 values = sharedValues[at];
        [ForceUnroll] for (int i = 0; i < 4; ++i) {
            var argument = diffPair(values[i], 0.0);
            bwd_diff(activate)(layer.activation, argument, sharedFactors[at][i]);
            values[i] = argument.d;
        }
        sharedValues[at] = values;
    }
    GroupMemoryBarrierWithGroupSync();
    z = diffPair(z.p, takeValues(layer.outputs, layer.thread));
}

/// Adds the workgroup's values to `total`.
public void accumulate(float* total, float value, int thread) {
    sharedValues[thread * runPitch] = value;
    GroupMemoryBarrierWithGroupSync();
    if (thread == 0) {
        for (int other = 1; other < threads; ++other) value += sharedValues[other * runPitch].x;
        *total += value;
    }
    GroupMemoryBarrierWithGroupSync();
}
