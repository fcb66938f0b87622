// Differentiable building blocks for a network that runs one sample on each thread.
// A workgroup's threads must all make the same calls: gradients are summed over them in shared memory.
module blocks;

import kernels.common.element;
import kernels.mlp.vulkan.activation;

public static const int threads = 32;
public static const int capacity = 64;
static const int unrolled = 4;

/// One sample's values at one layer. Those past the layer's size are 0.
public struct Vector : IDifferentiable {
    public float values[capacity];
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

groupshared float sharedDeltas[threads][capacity + 1];
groupshared float sharedInputs[threads][capacity + 1];

/// The product of a matrix, whose element (row, term) lies at row * rowStride + term * termStride, and `x`.
Vector matrixVector<T : IElement>(T* matrix, int rows, int terms, int rowStride, int termStride, Vector x) {
    Vector result = {};
    for (int top = 0; top < rows; top += unrolled) {
        float sums[unrolled] = {};
        for (int first = 0; first < terms; first += unrolled) {
            [ForceUnroll] for (int i = 0; i < unrolled; ++i) {
                const float value = x.values[first + i];
                T* column = matrix + min(first + i, terms - 1) * termStride;
                [ForceUnroll] for (int j = 0; j < unrolled; ++j) sums[j] += column[min(top + j, rows - 1) * rowStride].widen() * value;
            }
        }
        [ForceUnroll] for (int j = 0; j < unrolled; ++j) result.values[top + j] = top + j < rows ? sums[j] : 0;
    }
    return result;
}

Vector transposedMatrixVector<T : IElement>(Layer<T> layer, Vector delta) {
    return matrixVector(layer.weights, layer.inputs, layer.outputs, layer.place(0, 1), layer.place(1, 0), delta);
}

/// Adds the workgroup's outer products of `delta` and (`x`, 1) to its sums for the weights and the bias.
void outerProductAccumulate<T : IElement>(Layer<T> layer, Vector delta, Vector x) {
    const int runs = (layer.outputs + unrolled - 1) / unrolled;
    for (int i = 0; i < runs * unrolled; ++i) sharedDeltas[layer.thread][i] = delta.values[i];
    for (int i = 0; i < layer.inputs; ++i) sharedInputs[layer.thread][i] = x.values[i];
    sharedInputs[layer.thread][layer.inputs] = 1;
    GroupMemoryBarrierWithGroupSync();
    // A thread takes several outputs, so that their old sums are on their way together.
    for (int at = layer.thread; at < runs * (layer.inputs + 1); at += threads) {
        const int top = at / (layer.inputs + 1) * unrolled;
        const int input = at % (layer.inputs + 1);
        float* totals = input < layer.inputs ? layer.weightSums + layer.place(0, input) : layer.biasSums;
        const int stride = input < layer.inputs ? layer.place(1, 0) : 1;
        float old[unrolled];
        [ForceUnroll] for (int j = 0; j < unrolled; ++j) old[j] = top + j < layer.outputs ? totals[(top + j) * stride] : 0;
        float sums[unrolled] = {};
        [ForceUnroll] for (int i = 0; i < threads * unrolled; ++i)
            sums[i % unrolled] += sharedDeltas[i / unrolled][top + i % unrolled] * sharedInputs[i / unrolled][input];
        [ForceUnroll] for (int j = 0; j < unrolled; ++j) {
            if (top + j < layer.outputs) totals[(top + j) * stride] = old[j] + sums[j];
        }
    }
    GroupMemoryBarrierWithGroupSync();
}

/// W x + b.
[BackwardDerivative(affineBackward)]
public Vector affine<T : IElement>(no_diff Layer<T> layer, Vector x) {
    Vector z = matrixVector(layer.weights, layer.outputs, layer.inputs, layer.place(1, 0), layer.place(0, 1), x);
    for (int i = 0; layer.hasBias != 0 && i < layer.outputs; ++i) z.values[i] += layer.bias[i].widen();
    return z;
}

public void affineBackward<T : IElement>(Layer<T> layer, inout DifferentialPair<Vector> x, Vector delta) {
    outerProductAccumulate(layer, delta, x.p);
    x = diffPair(x.p, transposedMatrixVector(layer, delta));
}

/// The layer's activation of each value, rounded to T. The rounding has a slope of 1.
[BackwardDerivative(activateAllBackward)]
public Vector activateAll<T : IElement>(no_diff Layer<T> layer, Vector z) {
    Vector result = {};
    for (int i = 0; i < layer.outputs; ++i)
        result.values[i] = T.narrow(activate(layer.activation, z.values[i])).widen();
    return result;
}

public void activateAllBackward<T : IElement>(Layer<T> layer, inout DifferentialPair<Vector> z, Vector feedback) {
    Vector delta = {};
    for (int i = 0; i < layer.outputs; ++i) {
        var argument = diffPair(z.p.values[i], 0.0);
        bwd_diff(activate)(layer.activation, argument, feedback.values[i]);
        delta.values[i] = argument.d;
    }
    z = diffPair(z.p, delta);
}

/// Adds the workgroup's values to `total`.
public void accumulate(float* total, float value, int thread) {
    sharedDeltas[thread][0] = value;
    GroupMemoryBarrierWithGroupSync();
    if (thread == 0) {
        for (int other = 1; other < threads; ++other) value += sharedDeltas[other][0];
        *total += value;
    }
    GroupMemoryBarrierWithGroupSync();
}
