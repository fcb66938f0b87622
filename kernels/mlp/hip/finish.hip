// The last launch of every training kernel: adds up the slices of partial sums, and applies the loss scale.
// A workgroup takes 16 neighbouring sums, with 16 threads to each. The latency of its loads bounds it.
#include "kernels/common/portable.hiph"

constexpr int side = 16;

DEVICE int64_t round_up(int64_t value, int multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

/// Finds the sum that belongs in an element of the padded gradients. That of the padding is negative.
struct Padding {
    int64_t inputs, width, hidden, outputs;
    bool is_column_major;

    DEVICE int64_t units(int64_t level) const {
        return level == 0 ? inputs : level > hidden ? outputs : width;
    }
    DEVICE int64_t lines(int64_t layer) const { return units(is_column_major ? layer : layer + 1); }
    DEVICE int64_t length(int64_t layer) const { return units(is_column_major ? layer + 1 : layer); }
    DEVICE int64_t size(int64_t layer) const {
        return round_up(lines(layer) * round_up(length(layer), 4), 32);
    }
    DEVICE int64_t capped(int64_t layer) const { return layer < hidden ? layer : hidden; }

    DEVICE int64_t weight(int64_t at) const {
        const int64_t layer = at < size(0) ? 0 : capped(1 + (at - size(0)) / size(1));
        if (layer > 0) at -= size(0) + (layer - 1) * size(1);
        const int64_t line = at / round_up(length(layer), 4);
        const int64_t place = at % round_up(length(layer), 4);
        if (line >= lines(layer) || place >= length(layer)) return -1;
        return (layer == 0 ? 0 : (inputs + (layer - 1) * width) * width) + line * length(layer) + place;
    }

    DEVICE int64_t bias(int64_t at, int64_t first) const {
        const int64_t layer = capped(at / round_up(width, 32));
        const int64_t unit = at - layer * round_up(width, 32);
        return unit < units(layer + 1) ? first + layer * width + unit : -1;
    }
};

extern "C" __global__ void __launch_bounds__(side* side)
    finish(const float* sums, float* dw, float* db, float* loss, int64_t weights, int64_t units,
           uint32_t slices, uint32_t has_bias, float scale, uint32_t is_column_major, int64_t dw_size,
           int64_t db_size, int inputs, int width, int hidden, int outputs) {
    __shared__ float parts[side][side];
    const int64_t count = weights + units + 1;
    const int64_t at = folded_workgroup() * side + threadIdx.x % side;
    const int64_t last = dw_size + db_size;
    const Padding padding{inputs, width, hidden, outputs, is_column_major != 0};
    int64_t source = at;
    if (ALIGNED)
        source = at < dw_size ? padding.weight(at)
                 : at < last  ? padding.bias(at - dw_size, weights)
                              : count - 1;
    float sum = 0;
    if (at <= last && source >= 0) {
#pragma unroll 8
        for (uint32_t slice = threadIdx.x / side; slice < slices; slice += side)
            sum += sums[slice * count + source];
    }
    parts[threadIdx.x / side][threadIdx.x % side] = sum;
    __syncthreads();
    if (threadIdx.x >= side || at > last) return;
    for (int part = 1; part < side; ++part) sum += parts[part][threadIdx.x];
    if (at < dw_size) {
        dw[at] = 2 * scale * sum;
    } else if (at == last) {
        *loss = scale * sum;
    } else if (has_bias) {
        db[at - dw_size] = 2 * scale * sum;
    }
}
