// The cooperative matrices of the convolution, and the form in which the weights' fragments lie in memory.
module fragment;

__exported import kernels.common.shared_matrix;

// Slang takes no specialization constant in a matrix type, so each shape is a build of its own.
public static const int matrixM = MATRIX_SIZE;
public static const int matrixN = MATRIX_SIZE;
public static const int matrixK = MATRIX_SIZE;

[vk::constant_id(0)] public const int lanes = 32;
/// Fragments of filters that one subgroup multiplies.
[vk::constant_id(1)] public const int filterFragments = 4;
/// Fragments of the reduction that are staged at once.
[vk::constant_id(2)] public const int steps = 2;
[vk::constant_id(3)] public const int allowLaneOrder = 1;

public typealias Inputs = linalg.CoopMat<half, MemoryScope.Subgroup, matrixM, matrixK, Use.MatrixA>;
public typealias Weights = linalg.CoopMat<half, MemoryScope.Subgroup, matrixK, matrixN, Use.MatrixB>;
public typealias Sums = linalg.CoopMat<float, MemoryScope.Subgroup, matrixM, matrixN, Use.MatrixAccumulator>;
public typealias Outputs = linalg.CoopMat<half, MemoryScope.Subgroup, matrixM, matrixN, Use.MatrixAccumulator>;

/// Sizes in vectors of 16 bytes.
public static const int stepVectors = matrixK / 8;
public static const int fragmentVectors = matrixN * stepVectors;

/// Where each lane holds exactly one vector of a fragment, the fragment is kept as the lanes hold it, and
/// one coalesced load restores it. Which elements those are is the driver's affair.
bool inLaneOrder() {
    return allowLaneOrder != 0 && fragmentVectors == lanes && Weights.GetLength() == 8;
}

[ForceInline]
public void storeWeights(uint4* fragment, Weights weights) {
    if (inLaneOrder()) {
        uint4 bits;
        [ForceUnroll] for (int i = 0; i < 4; ++i) bits[i] = bit_cast<uint>(half2(weights[2 * i], weights[2 * i + 1]));
        storeAligned<16>(fragment + WaveGetLaneIndex(), bits);
    } else {
        weights.Store<Order.ColumnMajor>((half*)fragment, 0, matrixK);
    }
}

[ForceInline]
public Weights loadWeights(uint4* fragment) {
    if (!inLaneOrder()) return Weights.Load<Order.ColumnMajor>((half*)fragment, 0, matrixK);
    const uint4 bits = loadAligned<16>(fragment + WaveGetLaneIndex());
    Weights weights = Weights(0.0h);
    [ForceUnroll] for (int i = 0; i < 8; ++i) weights[i] = bit_cast<half2>(bits[i / 2])[i % 2];
    return weights;
}
