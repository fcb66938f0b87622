// Cuts the weights into the fragments that fragments.slang numbers, and widens the biases, both filled out with
// zeros. A workgroup is one subgroup, and makes one fragment through shared memory. Bound by latency.
import kernels.common.grid;
import kernels.mlp.matrix.fragments;
import kernels.mlp.matrix.sizes;

/// The weights from one tile of a layer's inputs to one tile of its outputs.
struct Block {
    int layer;
    int output;
    int input;
    bool isBackward;

    __init(Sizes tiles, int number) {
        isBackward = number >= tiles.weightCount();
        const int inDirection = number % tiles.weightCount();
        layer = tiles.layerOfWeight(inDirection);
        const int inLayer = inDirection - tiles.firstWeight(layer);
        output = isBackward ? inLayer % tiles.at(layer + 1) : inLayer / tiles.at(layer);
        input = isBackward ? inLayer / tiles.at(layer + 1) : inLayer % tiles.at(layer);
    }

    /// A product sums over the rows.
    Element element(Parameters parameters, int row, int column) {
        if (isBackward) return parameters.weight(layer, output * side + row, input * side + column);
        return parameters.weight(layer, output * side + column, input * side + row);
    }
}

[shader("compute")] [numthreads(lanes, 1, 1)]
void main(uniform uint4* packed, uniform float* biases, uniform Parameters parameters, uniform Sizes tiles,
          uniform int fragments, uint3 workgroup : SV_GroupID, uint lane : SV_GroupIndex) {
    const int number = int(foldedWorkgroup(workgroup));
    if (number >= fragments) return;
    const Block block = Block(tiles, number);
    const int selected = number - selectorFragment(tiles, 0);

    for (int vector = lane; vector < fragmentVectors; vector += lanes) {
        const int column = vector / sideVectors;
        float values[maxPerVector];
        [UNROLL] for (int i = 0; i < 8; ++i) {
            values[i] = column == selected ? 1 : 0;
            if (selected < 0) values[i] = block.element(parameters, vector % sideVectors * 8 + i, column).widen();
        }
        storeShared(stagedVector(vector), Element.pack(values));
    }
    GroupMemoryBarrierWithGroupSync();
    storeFragment(packed, number, Right.loadStaged<Order.ColumnMajor>(0, sideVectors));

    if (block.isBackward || block.input != 0) return;
    for (int unit = block.output * side + lane; unit < (block.output + 1) * side; unit += lanes)
        biases[tiles.firstBias(block.layer) * side + unit] = parameters.bias(block.layer, unit).widen();
}
