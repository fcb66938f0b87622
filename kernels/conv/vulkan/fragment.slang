// The cooperative matrices of the convolution, and the form in which the weights' fragments lie in memory.
module fragment;

__exported import kernels.common.shared_matrix;
import kernels.common.element;

// `Element` is a tensor's type, `Factor` is the same in a matrix, and sums leave their matrices as `Staged`.
#if BFLOAT16_FACTORS
// No device has an accumulator of bf16 to convert the sums to, so the lanes round them.
public typealias Element = bfloat16;
public typealias Factor = BFloat16;
public typealias Staged = float;
#else
public typealias Element = half;
public typealias Factor = half;
public typealias Staged = half;
#endif

// Slang takes no specialization constant in a matrix type, so each shape is a build of its own.
public static const int matrixM = MATRIX_SIZE;
public static const int matrixN = MATRIX_SIZE;
public static const int matrixK = MATRIX_TERMS;

[vk::constant_id(0)] public const int lanes = 32;
/// Fragments of filters that one subgroup multiplies.
[vk::constant_id(1)] public const int filterFragments = 4;
/// Fragments of the reduction that are staged at once.
[vk::constant_id(2)] public const int steps = 2;

public typealias Inputs = linalg.CoopMat<Factor, MemoryScope.Subgroup, matrixM, matrixK, Use.MatrixA>;
public typealias Weights = linalg.CoopMat<Factor, MemoryScope.Subgroup, matrixK, matrixN, Use.MatrixB>;
public typealias Sums = linalg.CoopMat<float, MemoryScope.Subgroup, matrixM, matrixN, Use.MatrixAccumulator>;
public typealias Outputs = linalg.CoopMat<Staged, MemoryScope.Subgroup, matrixM, matrixN, Use.MatrixAccumulator>;

/// Sizes in vectors of 16 bytes.
public static const int stepVectors = matrixK / 8;
public static const int fragmentVectors = matrixN * stepVectors;
/// How many of them eight staged outputs take.
public static const int stagedOctet = sizeof(Staged) / 2;

/// Eight outputs as elements, from the first and the last of their staged vectors.
public uint4 roundOctet(uint4 first, uint4 last) {
    if (stagedOctet == 1) return first;
    const float4 low = asfloat(first), high = asfloat(last);
    return Element.pack({ low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w });
}

/// Where each lane holds exactly one vector of a fragment, the fragment is kept as the lanes hold it, and
/// one coalesced load restores it. Which elements those are is the driver's affair.
bool inLaneOrder() {
    return fragmentVectors == lanes && Weights.GetLength() == 8;
}

[ForceInline]
public void storeWeights(uint4* fragment, Weights weights) {
    if (inLaneOrder()) {
        uint4 bits;
        [ForceUnroll] for (int i = 0; i < 4; ++i) bits[i] = bit_cast<uint>(vector<Factor, 2>(weights[2 * i], weights[2 * i + 1]));
        storeAligned<16>(fragment + WaveGetLaneIndex(), bits);
    } else {
        weights.Store<Order.ColumnMajor>((Factor*)fragment, 0, matrixK);
    }
}

[ForceInline]
Weights fromLaneOrder(uint4 bits) {
    Weights weights = Weights(bit_cast<Factor>(uint16_t(0)));
    [ForceUnroll] for (int i = 0; i < 8; ++i) weights[i] = bit_cast<vector<Factor, 2>>(bits[i / 2])[i % 2];
    return weights;
}

[ForceInline]
public Weights loadWeights(uint4* fragment) {
    if (!inLaneOrder()) return Weights.Load<Order.ColumnMajor>((Factor*)fragment, 0, matrixK);
    return fromLaneOrder(loadAligned<16>(fragment + WaveGetLaneIndex()));
}

/// Weights that one turn of a loop loads for the next. `use` takes the address that `load` was given.
/// They become a matrix only where they are used, which NVIDIA's driver schedules better.
public struct WeightsAhead {
    uint4 bits;

    [ForceInline] public static WeightsAhead load(uint4* fragment) {
        WeightsAhead ahead;
        ahead.bits = 0;
        if (inLaneOrder()) ahead.bits = loadAligned<16>(fragment + WaveGetLaneIndex());
        return ahead;
    }

    [ForceInline] public Weights use(uint4* fragment) {
        if (inLaneOrder()) return fromLaneOrder(bits);
        return loadWeights(fragment);
    }
}
