// Empties the f16 slices of coopvec_train.slang into `dw`, `db` and `loss`. One element on each thread, in f32.
// The latency of its loads bounds it.
//
// The slices' matrices are in the driver's layout, and its conversion would round the totals to f16. So it converts
// a matrix whose elements are numbered instead, which shows where each weight lies.
import kernels.mlp.matrix.chunks;
import kernels.mlp.matrix.sizes;

/// The bits of the smallest normal f16. A conversion might flush what lies below.
static const uint firstNumber = 0x400;

[shader("compute")] [numthreads(256, 1, 1)]
void number(uniform uint16_t* matrix, uint at : SV_DispatchThreadID) {
    matrix[at] = uint16_t(firstNumber + at);
}

int matrixOf(Sizes padded, Place place) {
    const int first = firstMatrix(padded.inputs / inputChunk, place.layer);
    if (place.layer == 0) return first + place.input / inputChunk;
    return place.layer == padded.hidden ? first + place.output / outputChunk : first;
}

/// Counted row by row within that matrix.
int elementOf(Sizes padded, Place place) {
    if (place.layer == 0) return place.output * inputChunk + place.input % inputChunk;
    const int row = place.layer == padded.hidden ? place.output % outputChunk : place.output;
    return row * padded.width + place.input;
}

float takeSum(Slices slices, int position) {
    float sum = 0;
    for (int slice = 0; slice < slices.count; ++slice) sum += slices.at(slice)[position];
    for (int slice = 0; slice < slices.count; ++slice) slices.at(slice)[position] = 0;
    return sum;
}

float takeSquares(Slices slices) {
    float sum = 0;
    for (int slice = 0; slice < slices.count; ++slice) sum += slices.squares[slice];
    for (int slice = 0; slice < slices.count; ++slice) slices.squares[slice] = 0;
    return sum;
}

void add(float* total, float value, uint isFirstRound) {
    if (isFirstRound == 0) value += *total;
    *total = value;
}

[shader("compute")] [numthreads(256, 1, 1)]
void gather(uniform Slices slices, uniform uint16_t* positions, uniform float* dw, uniform float* db,
            uniform float* loss, uniform float scale, uniform uint isFirstRound, uniform int matrixRoom,
            uniform Sizes units, uniform uint hasBias, uniform uint isColumnMajor, uniform Sizes padded,
            uint at : SV_DispatchThreadID) {
    if (at == 0) add(loss, scale * takeSquares(slices), isFirstRound);
    if (at >= padded.weightCount() + padded.biasCount()) return;
    const Place place = Place(padded, at);
    if (!units.contains(place.layer, place.output, place.input)) return;
    if (!place.isBias) {
        const int matrix = matrixOf(padded, place) * matrixRoom;
        const float sum = takeSum(slices, matrix + positions[matrix + elementOf(padded, place)] - firstNumber);
        const int weight = units.weight(place.layer, place.output, place.input, isColumnMajor != 0);
        add(dw + weight, 2 * scale * sum, isFirstRound);
    } else if (hasBias != 0) {
        const int matrices = firstMatrix(padded.inputs / inputChunk, padded.hidden) + padded.outputs / outputChunk;
        const float sum = takeSum(slices, matrices * matrixRoom + at - padded.weightCount());
        add(db + units.firstBias(place.layer) + place.output, 2 * scale * sum, isFirstRound);
    }
}
