// A workgroup's samples in shared memory: one row for each, with the levels of the network side by side.
// Training keeps every level. Inference keeps one hidden level, which each layer overwrites.
module levels;

__exported import kernels.mlp.matrix.fragments;
__exported import kernels.mlp.matrix.network;

[vk::constant_id(9)] public const int subgroups = 4;
[vk::constant_id(10)] public const int threads = 128;
/// Tiles of a hidden level that one subgroup computes.
[vk::constant_id(11)] public const int ownTiles = 1;
[vk::constant_id(12)] public const int sampleTiles = 4;
[vk::constant_id(13)] public const int inputTiles = 2;
[vk::constant_id(14)] public const int outputTiles = 1;
[vk::constant_id(15)] const int keptLevels = 3;

public static const int widthTiles = subgroups * ownTiles;
public static const int samples = sampleTiles * side;
// An odd pitch spreads eight rows over all banks.
static const int pitch = (inputTiles + keptLevels * widthTiles + outputTiles) * sideVectors | 1;

/// The vectors of a row of x and y, and how many of a workgroup's fall to one thread.
static const int inputVectors = (inputs + 7) / 8;
static const int outputVectors = (outputs + 7) / 8;
public static const int inputShare = (samples * inputVectors + threads - 1) / threads;
public static const int outputShare = (samples * outputVectors + threads - 1) / threads;

public Sizes tiles() {
    return { inputTiles, widthTiles, hidden, outputTiles };
}

/// The subgroup's tile number `own` of a level.
public int ownTile(int own) {
    return own * subgroups + (subgroups == 1 ? 0 : int(WaveGetWaveIndex()));
}

int place(int level, int sample, int vector) {
    const int before = level > hidden ? keptLevels : min(level, keptLevels) - 1;
    return sample * pitch + (level == 0 ? 0 : (inputTiles + before * widthTiles) * sideVectors) + vector;
}

/// A tile of samples by a tile of units.
public struct Tile {
    int first;

    public __init(int level, int sampleTile, int unitTile) {
        first = place(level, sampleTile * side, unitTile * sideVectors);
    }

    [ForceInline] public Left asLeft() { return Left.loadStaged<Order.RowMajor>(first, pitch); }
    [ForceInline] public Left transposed() { return Left.loadStaged<Order.ColumnMajor>(first, pitch); }
    [ForceInline] public Right asRight() { return Right.loadStaged<Order.RowMajor>(first, pitch); }
    [ForceInline] public Rounded load() { return Rounded.loadStaged<Order.RowMajor>(first, pitch); }
    [ForceInline] public void store(Rounded values) { values.storeStaged<Order.RowMajor>(first, pitch); }
}

/// One of a thread's vectors of the first or the last level.
public struct Slot {
    int level;
    int sample;
    int vector;

    public __init(int level, int index, uint thread) {
        const uint vectors = level == 0 ? inputVectors : outputVectors;
        this.level = level;
        sample = (index * threads + thread) / vectors;
        vector = (index * threads + thread) % vectors;
    }

    public bool isBefore(int end) { return sample < end; }
    public int firstUnit() { return 8 * vector; }
    [ForceInline] public Shared<uint4> address() { return stagedVector(place(level, sample, vector)); }

    /// `rows` is the workgroup's first in the tensor, and `present` of its samples lie within the batch.
    public uint4 read(Element* rows, int present) {
        if (!isBefore(present)) return 0;
        return loadUnits(rows + sample * units().at(level), units().at(level), firstUnit());
    }

    public void write(Element* rows, int present) {
        if (isBefore(present)) storeUnits(rows + sample * outputs, outputs, firstUnit(), loadShared(address()));
    }
}

/// How many of a workgroup's samples from `first` on lie before `end`.
public int samplesPresent(int64_t first, int64_t end) {
    return int(clamp(end - first, 0, int64_t(samples)));
}

/// Where the inputs end a whole vector before their last tile does, nothing else writes that vector.
public void clearInputPadding(uint thread) {
    if (inputVectors == inputTiles * sideVectors) return;
    for (int sample = thread; sample < samples; sample += threads)
        storeShared(stagedVector(place(0, sample, inputVectors)), uint4(0));
}

[ForceInline]
public void readInputs(Element* x, int64_t first, int64_t end, uint thread, out uint4 vectors[inputShare]) {
    [UNROLL] for (int i = 0; i < inputShare; ++i)
        vectors[i] = Slot(0, i, thread).read(x + first * inputs, samplesPresent(first, end));
}

[ForceInline]
public void stageInputs(uint4 vectors[inputShare], uint thread) {
    [UNROLL] for (int i = 0; i < inputShare; ++i) {
        const Slot slot = Slot(0, i, thread);
        if (slot.isBefore(samples)) storeShared(slot.address(), vectors[i]);
    }
}
