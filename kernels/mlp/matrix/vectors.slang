// The network on cooperative vectors, whose products sum in f16. Slang fixes a vector's length at build time, so
// each padded width is a build of its own, and inputs and outputs of any size are taken in chunks.
module vectors;

__exported import kernels.mlp.matrix.network;

public static const int threads = 128;
public static const int paddedWidth = PADDED_WIDTH;
public static const int inputChunk = 32;
public static const int outputChunk = 16;
public static const int inputChunks = (inputs + inputChunk - 1) / inputChunk;
public static const int outputChunks = (outputs + outputChunk - 1) / outputChunk;

public typealias Vector<let length : int> = CoopVec<half, length>;
public typealias Hidden = Vector<paddedWidth>;

static const CoopVecComponentType f16 = CoopVecComponentType.Float16;
static const CoopVecMatrixLayout layout = CoopVecMatrixLayout.MATRIX_LAYOUT;
static const half leakySlope = 0.01h;

/// The first layer has a matrix for each chunk of inputs, and the last one for each chunk of outputs.
int matrixNumber(int layer, int chunk) {
    return (layer == 0 ? 0 : inputChunks + layer - 1) + chunk;
}

int firstBias(int layer, int chunk) {
    return layer * paddedWidth + chunk * outputChunk;
}

CoopVec<float, length> logistic<let length : int>(CoopVec<float, length> z) {
    let one = CoopVec<float, length>(1.0f);
    return one / (one + exp(min(-z, CoopVec<float, length>(80.0f))));
}

/// Whole vectors only: to touch one element, the driver must undo the layout in which it multiplies them.
Vector<length> activated<let length : int>(Activation kind, Vector<length> z) {
    if (kind == Activation.identity) return z;
    if (kind == Activation.relu) return max(z, Vector<length>(0.0h));
    if (kind == Activation.leakyRelu) return max(z, z * leakySlope);
    let wide = CoopVec<float, length>(z);
    if (kind == Activation.sigmoid) return Vector<length>(logistic(wide));
    return Vector<length>(logistic(wide * 2.0f) * 2.0f - CoopVec<float, length>(1.0f));
}

/// The deltas of a hidden level, from its activations and from what the layer above feeds back.
public Hidden differentiate(Hidden results, Hidden feedback) {
    const Activation kind = hiddenActivation();
    let one = Hidden(1.0h);
    if (kind == Activation.identity) return feedback;
    if (kind == Activation.sigmoid) return feedback * (results * (one - results));
    if (kind == Activation.tanh) return feedback * ((one - results) * (one + results));
    let isPositive = one - step(results, Hidden(0.0h));
    return feedback * (kind == Activation.relu ? isPositive : max(isPositive, Hidden(leakySlope)));
}

/// The network's matrices in the driver's layout, `matrixRoom` elements apart, and its padded biases.
public struct Converted {
    half* matrices;
    half* biases;
    int matrixRoom;

    void* matrix(int layer, int chunk) { return (void*)(matrices + matrixNumber(layer, chunk) * matrixRoom); }

    Vector<rows> affine<let rows : int, let columns : int>(int layer, int chunk, Vector<columns> values) {
        void* bias = (void*)(biases + firstBias(layer, chunk));
        return coopVecMatMulAdd<half, rows>(values, f16, matrix(layer, chunk), f16, bias, f16, layout, false, 0);
    }

    public Hidden forwardFirst(Rows x) {
        Hidden sums = affine<paddedWidth, inputChunk>(0, 0, x.load<inputChunk>(0));
        [unroll] for (int chunk = 1; chunk < inputChunks; ++chunk) {
            let values = x.load<inputChunk>(chunk);
            sums = sums + coopVecMatMul<half, paddedWidth>(values, f16, matrix(0, chunk), f16, layout, false, 0);
        }
        return activated(hiddenActivation(), sums);
    }

    public Hidden forwardHidden(int layer, Hidden values) {
        return activated(hiddenActivation(), affine<paddedWidth, paddedWidth>(layer, 0, values));
    }

    public Vector<outputChunk> forwardLast(int chunk, Hidden values) {
        return activated(lastActivation(), affine<outputChunk, paddedWidth>(hidden, chunk, values));
    }

    public Hidden feedBack<let length : int>(int layer, int chunk, Vector<length> deltas) {
        return coopVecMatMul<half, paddedWidth, length>(deltas, f16, matrix(layer, chunk), f16, layout, true, 0);
    }
}

public uint4 bitsOf<let length : int>(Vector<length> values, int first) {
    uint4 bits;
    [ForceUnroll] for (int i = 0; i < 4; ++i)
        bits[i] = bit_cast<uint>(half2(values[first + 2 * i], values[first + 2 * i + 1]));
    return bits;
}

[ForceInline]
public void setBits<let length : int>(inout Vector<length> values, int first, uint4 bits) {
    [ForceUnroll] for (int i = 0; i < 8; ++i) values[first + i] = bit_cast<half2>(bits[i / 2])[i % 2];
}

/// A workgroup's rows of `count` units in x, y or the target, of which this thread has row `own`.
public struct Rows {
    public half* first;
    public int count;
    public int own;

    public uint4 bits(int unit) { return loadUnits(first + own * count, count, unit); }

    public Vector<length> load<let length : int>(int chunk) {
        if (count % length == 0) return Vector<length>.load(first, 2 * (own * count + chunk * length));
        var values = Vector<length>(0.0h);
        [ForceUnroll] for (int at = 0; at < length; at += 8) setBits(values, at, bits(chunk * length + at));
        return values;
    }

    public void store<let length : int>(int chunk, Vector<length> values) {
        if (count % length == 0) return values.store(first, 2 * (own * count + chunk * length));
        [ForceUnroll] for (int at = 0; at < length; at += 8)
            storeUnits(first + own * count, count, chunk * length + at, bitsOf(values, at));
    }
}
