// The cooperative matrices of the MLP, and the form in which the packed network lies in memory.
module fragments;

__exported import kernels.common.shared_matrix;
import kernels.mlp.matrix.sizes;

/// Slang takes no specialization constant in a matrix type, so each side is a build of its own.
public static const int side = MATRIX_SIZE;
/// Sizes in vectors of 16 bytes.
public static const int sideVectors = side / 8;
public static const int fragmentVectors = side * sideVectors;

[vk::constant_id(8)] public const int lanes = 32;

public typealias Left = linalg.CoopMat<half, MemoryScope.Subgroup, side, side, Use.MatrixA>;
public typealias Right = linalg.CoopMat<half, MemoryScope.Subgroup, side, side, Use.MatrixB>;
public typealias Sums = linalg.CoopMat<float, MemoryScope.Subgroup, side, side, Use.MatrixAccumulator>;
public typealias Rounded = linalg.CoopMat<half, MemoryScope.Subgroup, side, side, Use.MatrixAccumulator>;

[ForceInline]
public Sums multiplyAdd(Left left, Right right, Sums sums) {
    return linalg.coopMatMulAdd<float, false>(left, right, sums);
}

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
        [ForceUnroll] for (int i = 0; i < 4; ++i) bits[i] = bit_cast<uint>(half2(fragment[2 * i], fragment[2 * i + 1]));
        storeAligned<16>(first + WaveGetLaneIndex(), bits);
    } else {
        fragment.Store<Order.ColumnMajor>((half*)first, 0, side);
    }
}

/// The fragment `number + offset`. A constant offset becomes part of the instruction, and takes no register.
[ForceInline]
public Right loadFragment(uint4* packed, int number, int offset) {
    uint4* first = packed + number * fragmentVectors;
    if (!inLaneOrder()) return Right.Load<Order.ColumnMajor>((half*)(first + offset * fragmentVectors), 0, side);
    const uint4 bits = loadAligned<16>(first + WaveGetLaneIndex() + offset * fragmentVectors);
    Right fragment = Right(0.0h);
    [ForceUnroll] for (int i = 0; i < 8; ++i) fragment[i] = bit_cast<half2>(bits[i / 2])[i % 2];
    return fragment;
}
