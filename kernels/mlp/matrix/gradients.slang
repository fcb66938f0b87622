// A subgroup's share of the gradients, summed in registers over all of its workgroup's samples.
//
// It owns one tile of each hidden level, and takes the weights that read it; in the first layer, those that write it.
// Biases take one fragment for a tile of units, in which each layer has a column.
//
// An index that the driver must work out leaves a copy of all the sums in memory, even if it is a constant. So Slang
// unrolls the loops that choose them, over fixed bounds, and every index is a literal.
module gradients;

import kernels.mlp.matrix.layers;

[vk::constant_id(17)] public const int weightFragments = 11;
/// The most tiles of any layer's outputs that fall to one subgroup.
[vk::constant_id(18)] const int biasTiles = 1;
public static const int biasFragments = (hidden + side) / side * biasTiles;

// The planner keeps to these.
public static const int maxHidden = 12;
public static const int maxFragments = 24 * 16 * 16 / (side * side);

int firstFragment(int layer) {
    return layer == 0 ? 0 : inputTiles + (layer - 1) * widthTiles;
}

Sums addProduct(Tile other, Right owned, Sums sums) {
    return multiplyAdd(other.transposed(), owned, sums);
}

/// The layer's input must hold activations, and its output deltas. A fragment's columns are the subgroup's own units.
[ForceInline]
public void addWeightGradients(int layer, inout Sums sums[maxFragments]) {
    const int ownLevel = max(layer, 1);
    const int otherLevel = layer == 0 ? 0 : layer + 1;
    const int first = firstFragment(layer);
    const int end = first + tiles().at(otherLevel);
    [UNROLL] for (int i = 0; i < sampleTiles; ++i) {
        const Right owned = Tile(ownLevel, i, ownTile(0)).asRight();
        [FORCE_UNROLL] for (int at = 0; at < maxFragments; ++at) {
            if (at >= first && at < end) sums[at] = addProduct(Tile(otherLevel, i, at - first), owned, sums[at]);
        }
    }
}

public void addBiasGradients(Packed packed, int layer, inout Sums sums[biasFragments]) {
    if (hasBias == 0) return;
    const Right selector = loadFragment(packed.fragments, 0, selectorFragment(tiles(), layer % side));
    [UNROLL] for (int own = 0; own < biasTiles; ++own) {
        const int at = layer / side * biasTiles + own;
        if (ownTile(own) < tiles().at(layer + 1)) {
            [UNROLL] for (int i = 0; i < sampleTiles; ++i)
                sums[at] = multiplyAdd(Tile(layer + 1, i, ownTile(own)).transposed(), selector, sums[at]);
        }
    }
}

/// A workgroup's slice of the partial sums. Fragments reach it through shared memory, which drops their padding.
public struct Slice {
    float* sums;
    bool isFirstLaunch;

    public __init(float* slices, uint number, bool isFirstLaunch) {
        sums = slices + int64_t(number) * (units().weightCount() + units().biasCount() + 1);
        this.isFirstLaunch = isFirstLaunch;
    }

    void add(int at, float value) {
        if (!isFirstLaunch) value += sums[at];
        sums[at] = value;
    }

    void addWeightFragment(int at, Sums fragment) {
        const int layer = at < inputTiles ? 0 : min(1 + (at - inputTiles) / widthTiles, hidden);
        spill(fragment);
        [loop] for (int element = WaveGetLaneIndex(); element < side * side; element += lanes) {
            const int own = ownTile(0) * side + element % side;
            const int other = (at - firstFragment(layer)) * side + element / side;
            const int output = layer == 0 ? own : other;
            const int input = layer == 0 ? other : own;
            if (units().contains(layer, output, input))
                add(units().weight(layer, output, input, isColumnMajor != 0), spilled(element));
        }
    }

    void addBiasFragment(int at, Sums fragment) {
        spill(fragment);
        [loop] for (int element = WaveGetLaneIndex(); element < side * side; element += lanes) {
            const int unit = ownTile(at % biasTiles) * side + element / side;
            const int layer = at / biasTiles * side + element % side;
            if (layer <= hidden && unit < units().at(layer + 1))
                add(units().weightCount() + units().firstBias(layer) + unit, spilled(element));
        }
    }

    [ForceInline]
    public void addGradients(inout Sums weights[maxFragments], inout Sums biases[biasFragments]) {
        [FORCE_UNROLL] for (int at = 0; at < maxFragments; ++at) {
            if (at < weightFragments) addWeightFragment(at, weights[at]);
            if (at < biasFragments) addBiasFragment(at, biases[min(at, biasFragments - 1)]);
        }
    }

    public void addSquares(float squares, uint thread) {
        const float ofSubgroup = WaveActiveSum(squares);
        GroupMemoryBarrierWithGroupSync();
        if (WaveIsFirstLane()) storeShared(stagedVector(ownTile(0)), uint4(asuint(ofSubgroup)));
        GroupMemoryBarrierWithGroupSync();
        if (thread != 0) return;
        float total = 0;
        for (int i = 0; i < subgroups; ++i) total += asfloat(loadShared(stagedVector(i)).x);
        add(units().weightCount() + units().biasCount(), total);
    }
}

int spillStart() {
    return ownTile(0) * side * side / 4;
}

[ForceInline]
void spill(Sums fragment) {
    GroupMemoryBarrierWithWaveSync();
    fragment.storeStaged<Order.RowMajor>(spillStart(), side / 4);
    GroupMemoryBarrierWithWaveSync();
}

float spilled(int element) {
    const uint4 four = loadShared(stagedVector(spillStart() + element / 4));
    const uint2 two = (element & 2) == 0 ? four.xy : four.zw;
    return asfloat((element & 1) == 0 ? two.x : two.y);
}
