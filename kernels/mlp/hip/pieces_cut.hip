// Cuts the weights into pieces for pieces_infer.hip and pieces_train.hip. A workgroup is one warp, and takes
// one tile. There is little to read, so latency bounds it.
#include "kernels/mlp/hip/pieces.hiph"

template <int depth, bool is_transposed>
DEVICE void cut_own_tile(const float* w, uint4* cut_weights) {
    using Matrix = CutMatrix<depth, is_transposed>;
    const int tile = static_cast<int>(blockIdx.x) - Matrix::first_tile;
    if (tile < 0 || tile >= Matrix::tiles) return;
    float values[8];
#pragma unroll
    for (int at = 0; at < 8; ++at) {
        const int row = tile / Matrix::steps * 16 + row_of(at);
        const int term = tile % Matrix::steps * 16 + column_of(at);
        const int output = is_transposed ? term : row;
        const int input = is_transposed ? row : term;
        const bool exists = output < units_at(depth + 1) && input < units_at(depth);
        values[at] = exists ? w[stored_weight<depth>(output, input)] : 0;
    }
    const Pieces pieces = cut(values);
#pragma unroll
    for (int piece = 0; piece < piece_count; ++piece) {
        const auto& words = pieces.words[piece];
        cut_weights[Matrix::offset(tile, piece)] = {words[0], words[1], words[2], words[3]};
    }
}

extern "C" __global__ void __launch_bounds__(32)
    cut_weights(const float* __restrict__ w, uint4* __restrict__ cut_weights) {
    for_each_layer([&](auto layer) {
        constexpr int depth = decltype(layer)::value;
        cut_own_tile<depth, false>(w, cut_weights);
        if constexpr (depth > 0) cut_own_tile<depth, true>(w, cut_weights);
    });
}
