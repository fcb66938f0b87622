// A 16 x 16 matrix that is made of M x N cooperative matrices, with the operations of one. It serves Intel's 8x8x16.
module block_matrix;

__exported import kernels.mlp.matrix.staging;

public struct BlockMatrix<T : __BuiltinFloatingPointType & ICoopElement, let M : int, let N : int, let R : Use> {
    public typealias Block = linalg.CoopMat<T, MemoryScope.Subgroup, M, N, R>;
    public static const int across = 16 / N;
    public static const int count = 16 / M * across;

    /// Row by row.
    public Block blocks[count];

    [ForceInline]
    public __init(T value) {
        [ForceUnroll] for (int i = 0; i < count; ++i) blocks[i] = Block(value);
    }

    [ForceInline]
    public __init<U : __BuiltinFloatingPointType & ICoopElement>(BlockMatrix<U, M, N, R> other) {
        [ForceUnroll] for (int i = 0; i < count; ++i) blocks[i] = Block(other.blocks[i]);
    }

    [ForceInline] public static int GetLength() { return count * Block.GetLength(); }

    public __subscript(int index) -> T {
        [ForceInline] get { return blocks[index / Block.GetLength()][index % Block.GetLength()]; }
        [ForceInline] set { blocks[index / Block.GetLength()][index % Block.GetLength()] = newValue; }
    }

    /// Where a block starts. It and `pitch` count units of `perUnit` elements.
    static int offsetOf(Order order, int block, int pitch, int perUnit) {
        const int row = block / across * M, column = block % across * N;
        return order == Order.RowMajor ? row * pitch + column / perUnit : column * pitch + row / perUnit;
    }

    [ForceInline]
    public static This Load<let order : Order>(T* first, int offset, int pitch) {
        This loaded = This(T(0));
        [ForceUnroll] for (int i = 0; i < count; ++i)
            loaded.blocks[i] = Block.Load<order>(first + offset + offsetOf(order, i, pitch, 1), 0, pitch);
        return loaded;
    }

    [ForceInline]
    public void Store<let order : Order>(T* first, int offset, int pitch) {
        [ForceUnroll] for (int i = 0; i < count; ++i) blocks[i].Store<order>(first + offset + offsetOf(order, i, pitch, 1), 0, pitch);
    }

    [ForceInline]
    public static This loadStaged<let order : Order>(int first, int pitch) {
        This loaded = This(T(0));
        [ForceUnroll] for (int i = 0; i < count; ++i)
            loaded.blocks[i] = Block.loadStaged<order>(first + offsetOf(order, i, pitch, 16 / sizeof(T)), pitch);
        return loaded;
    }

    [ForceInline]
    public void storeStaged<let order : Order>(int first, int pitch) {
        [ForceUnroll] for (int i = 0; i < count; ++i) blocks[i].storeStaged<order>(first + offsetOf(order, i, pitch, 16 / sizeof(T)), pitch);
    }
}
