// The cooperative matrices of the MLP, and the form in which the packed network lies in memory.
module fragments;

import kernels.mlp.matrix.sizes;
__exported import kernels.mlp.matrix.staging;
import kernels.mlp.vulkan.activation;

/// Slang takes no specialization constant in a matrix type, so each shape is a build of its own.
public static const int side = MATRIX_TERMS;
/// Sizes in vectors of 16 bytes.
public static const int sideVectors = side / 8;
public static const int fragmentVectors = side * sideVectors;

[vk::constant_id(8)] public const int lanes = 32;

#if MATRIX_SIZE == MATRIX_TERMS
public typealias Left = linalg.CoopMat<Factor, MemoryScope.Subgroup, side, side, Use.MatrixA>;
public typealias Right = linalg.CoopMat<Factor, MemoryScope.Subgroup, side, side, Use.MatrixB>;
public typealias Sums = linalg.CoopMat<float, MemoryScope.Subgroup, side, side, Use.MatrixAccumulator>;
public typealias NarrowSums = linalg.CoopMat<half, MemoryScope.Subgroup, side, side, Use.MatrixAccumulator>;

[ForceInline]
public Sums multiplyAdd(Left left, Right right, Sums sums) {
    return linalg.coopMatMulAdd<float, false>(left, right, sums);
}
#else
__exported import kernels.mlp.matrix.block_matrix;

public typealias Left = BlockMatrix<Factor, MATRIX_SIZE, side, Use.MatrixA>;
public typealias Right = BlockMatrix<Factor, side, MATRIX_SIZE, Use.MatrixB>;
public typealias Sums = BlockMatrix<float, MATRIX_SIZE, MATRIX_SIZE, Use.MatrixAccumulator>;
public typealias NarrowSums = BlockMatrix<half, MATRIX_SIZE, MATRIX_SIZE, Use.MatrixAccumulator>;

[ForceInline]
public Sums multiplyAdd(Left left, Right right, Sums sums) {
    [ForceUnroll] for (int i = 0; i < Sums.count; ++i) {
        sums.blocks[i] =
            linalg.coopMatMulAdd<float, false>(left.blocks[i / Sums.across], right.blocks[i % Sums.across], sums.blocks[i]);
    }
    return sums;
}
#endif

typealias Pair = vector<Factor, 2>;

#ifdef ROUND_AS_FACTOR
/// For a type that no device sums in. VK_NV_cooperative_matrix2 makes a factor of sums, but not the reverse.
public typealias Rounded = Left;

[ForceInline]
public Rounded rounded(Sums sums) {
    return spirv_asm {
        OpExtension "SPV_NV_cooperative_matrix2";
        OpCapability CooperativeMatrixConversionsNV;
        result:$$Left = OpFConvert $sums;
    };
}

Pair timesSlope(Activation kind, Pair results, Pair feedback) {
    if (kind == Activation.relu) {
        // No result is negative, so a mask of those that are not zero saves widening both pairs.
        const uint isPositive = ((bit_cast<uint>(results) & 0x7fff7fff) + 0x7fff7fff) >> 15 & 0x00010001;
        return bit_cast<Pair>(bit_cast<uint>(feedback) & isPositive * 0xffff);
    }
    return Pair(float2(feedback) * float2(slopeAt(kind, float2(results).x), slopeAt(kind, float2(results).y)));
}

/// `feedback` times the activation's slope where its result is `results`.
[ForceInline]
public Rounded differentiated(Activation kind, Rounded results, Sums feedback) {
    Rounded deltas = rounded(feedback);
    [UNROLL] for (int i = 0; i < Rounded.GetLength(); i += 2) {
        const Pair delta = timesSlope(kind, Pair(results[i], results[i + 1]), Pair(deltas[i], deltas[i + 1]));
        deltas[i] = delta.x;
        deltas[i + 1] = delta.y;
    }
    return deltas;
}
#else
public typealias Rounded = NarrowSums;

[ForceInline]
public Rounded rounded(Sums sums) {
    return Rounded(sums);
}

[ForceInline]
public Rounded differentiated(Activation kind, Rounded results, Sums feedback) {
    const Sums widened = Sums(results);
    [UNROLL] for (int i = 0; i < Sums.GetLength(); ++i) feedback[i] = feedback[i] * slopeAt(kind, widened[i]);
    return rounded(feedback);
}
#endif

// The numbers of the packed fragments. Inference has only the first kind.

public int forwardFragment(Sizes tiles, int layer, int output, int input) {
    return tiles.weight(layer, output, input, false);
}

public int backwardFragment(Sizes tiles, int layer, int output, int input) {
    return tiles.weightCount() + tiles.weight(layer, output, input, true);
}

/// Ones in `column`, and zeros elsewhere.
public int selectorFragment(Sizes tiles, int column) {
    return 2 * tiles.weightCount() + column;
}

/// Where each lane holds exactly one vector of a fragment, the fragment is kept as the lanes hold it, and
/// one coalesced load restores it.
bool inLaneOrder() {
    return fragmentVectors == lanes && Right.GetLength() == 8;
}

[ForceInline]
public void storeFragment(uint4* packed, int number, Right fragment) {
    uint4* first = packed + number * fragmentVectors;
    if (inLaneOrder()) {
        uint4 bits;
        [ForceUnroll] for (int i = 0; i < 4; ++i) bits[i] = bit_cast<uint>(Pair(fragment[2 * i], fragment[2 * i + 1]));
        storeAligned<16>(first + WaveGetLaneIndex(), bits);
    } else {
        fragment.Store<Order.ColumnMajor>((Factor*)first, 0, side);
    }
}

/// The fragment `number + offset`. A constant offset becomes part of the instruction, and takes no register.
[ForceInline]
public Right loadFragment(uint4* packed, int number, int offset) {
    uint4* first = packed + number * fragmentVectors;
    if (!inLaneOrder()) return Right.Load<Order.ColumnMajor>((Factor*)(first + offset * fragmentVectors), 0, side);
    const uint4 bits = loadAligned<16>(first + WaveGetLaneIndex() + offset * fragmentVectors);
    Right fragment = Right(Factor(0.0f));
    [ForceUnroll] for (int i = 0; i < 8; ++i) fragment[i] = bit_cast<Pair>(bits[i / 2])[i % 2];
    return fragment;
}
