// One layer, forward or back, on the samples in shared memory. A subgroup computes its own tiles of units for all
// samples, so it reads each of its weights once, straight from the cache into registers.
module layers;

__exported import kernels.mlp.matrix.levels;

static const int sumCount = ownTiles * sampleTiles;

/// The network, as coopmat_pack.slang leaves it.
public struct Packed {
    public uint4* fragments;
    float* biases;

    [ForceInline]
    Sums bias(int layer, int tile) {
        if (hasBias == 0) return Sums(0.0f);
        return Sums.Load<Order.RowMajor>(biases + tile * side + tiles().firstBias(layer) * side, 0, 0);
    }
}

[ForceInline]
Rounded activated(Activation kind, Sums sums) {
    [UNROLL] for (int i = 0; i < Sums.GetLength(); ++i)
        sums[i] = kind == Activation.relu ? max(sums[i], 0) : activate(kind, sums[i]);
    return rounded(sums);
}

/// Adds the product of a level of `steps` tiles with the subgroup's part of the matrix at fragment `first`.
[ForceInline]
void multiply(Packed packed, int first, int level, int steps, inout Sums sums[sumCount]) {
    [UNROLL] for (int step = 0; step < steps; ++step) {
        Left values[sampleTiles];
        [UNROLL] for (int i = 0; i < sampleTiles; ++i) values[i] = Tile(level, i, step).asLeft();
        [UNROLL] for (int own = 0; own < ownTiles; ++own) {
            const int offset = first + own * subgroups * steps + step;
            const Right weights = loadFragment(packed.fragments, ownTile(0) * steps, offset);
            [UNROLL] for (int i = 0; i < sampleTiles; ++i)
                sums[own * sampleTiles + i] = multiplyAdd(values[i], weights, sums[own * sampleTiles + i]);
        }
    }
}

/// `steps` is the size of the layer's input in tiles, as a constant.
public void forwardHidden(Packed packed, int layer, int steps, bool overwritesInput) {
    Sums sums[sumCount];
    [UNROLL] for (int own = 0; own < ownTiles; ++own) {
        const Sums bias = packed.bias(layer, ownTile(own));
        [UNROLL] for (int i = 0; i < sampleTiles; ++i) sums[own * sampleTiles + i] = bias;
    }
    multiply(packed, forwardFragment(tiles(), layer, 0, 0), layer, steps, sums);
    if (overwritesInput) GroupMemoryBarrierWithGroupSync();
    [UNROLL] for (int i = 0; i < sumCount; ++i)
        Tile(layer + 1, i % sampleTiles, ownTile(i / sampleTiles)).store(activated(hiddenActivation(), sums[i]));
    GroupMemoryBarrierWithGroupSync();
}

/// The last layer is narrow, so here the subgroups share out the samples.
[ForceInline]
public void forwardLast(Packed packed) {
    static const int share = (sampleTiles + subgroups - 1) / subgroups;
    const int steps = tiles().at(hidden);
    [loop] for (int output = 0; output < outputTiles && ownTile(0) < sampleTiles; ++output) {
        Sums sums[share];
        [UNROLL] for (int i = 0; i < share; ++i) sums[i] = packed.bias(hidden, output);
        [UNROLL] for (int step = 0; step < steps; ++step) {
            const int offset = forwardFragment(tiles(), hidden, 0, step);
            const Right weights = loadFragment(packed.fragments, output * steps, offset);
            [UNROLL] for (int i = 0; i < share; ++i)
                sums[i] = multiplyAdd(Tile(hidden, min(ownTile(i), sampleTiles - 1), step).asLeft(), weights, sums[i]);
        }
        [UNROLL] for (int i = 0; i < share; ++i) {
            if (ownTile(i) < sampleTiles)
                Tile(hidden + 1, ownTile(i), output).store(activated(lastActivation(), sums[i]));
        }
    }
    GroupMemoryBarrierWithGroupSync();
}

/// Replaces the subgroup's tiles of the layer's input with their deltas. No other subgroup still needs them.
/// `steps` is the size of its output in tiles, as a constant.
public void backward(Packed packed, int layer, int steps) {
    Sums sums[sumCount];
    [UNROLL] for (int i = 0; i < sumCount; ++i) sums[i] = Sums(0.0f);
    multiply(packed, backwardFragment(tiles(), layer, 0, 0), layer + 1, steps, sums);
    Rounded deltas[sumCount];
    [UNROLL] for (int i = 0; i < sumCount; ++i) {
        const Rounded results = Tile(layer, i % sampleTiles, ownTile(i / sampleTiles)).load();
        deltas[i] = differentiated(hiddenActivation(), results, sums[i]);
    }
    GroupMemoryBarrierWithWaveSync();
    [UNROLL] for (int i = 0; i < sumCount; ++i) Tile(layer, i % sampleTiles, ownTile(i / sampleTiles)).store(deltas[i]);
    GroupMemoryBarrierWithGroupSync();
}
