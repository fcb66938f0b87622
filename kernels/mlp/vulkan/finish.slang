// The last launch of every training kernel: adds up the slices of partial sums, and applies the loss scale.
// A workgroup takes 16 neighbouring sums, with 16 threads to each. The latency of its loads bounds it.
import kernels.common.grid;

static const int side = 16;

[vk::constant_id(0)] const int isAligned = 0;

int64_t roundUp(int64_t value, int multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

/// Finds the sum that belongs in an element of the padded gradients. That of the padding is negative.
struct Padding {
    int64_t inputs;
    int64_t width;
    int64_t hidden;
    int64_t outputs;
    bool isColumnMajor;

    int64_t units(int64_t level) { return level == 0 ? inputs : level > hidden ? outputs : width; }
    int64_t lines(int64_t layer) { return units(isColumnMajor ? layer : layer + 1); }
    int64_t length(int64_t layer) { return units(isColumnMajor ? layer + 1 : layer); }
    int64_t size(int64_t layer) { return roundUp(lines(layer) * roundUp(length(layer), 4), 32); }

    int64_t weight(int64_t at) {
        const int64_t layer = at < size(0) ? 0 : min(1 + (at - size(0)) / size(1), hidden);
        if (layer > 0) at -= size(0) + (layer - 1) * size(1);
        const int64_t line = at / roundUp(length(layer), 4);
        const int64_t place = at % roundUp(length(layer), 4);
        if (line >= lines(layer) || place >= length(layer)) return -1;
        return (layer == 0 ? 0 : (inputs + (layer - 1) * width) * width) + line * length(layer) + place;
    }

    int64_t bias(int64_t at, int64_t first) {
        const int64_t layer = min(at / roundUp(width, 32), hidden);
        const int64_t unit = at - layer * roundUp(width, 32);
        return unit < units(layer + 1) ? first + layer * width + unit : -1;
    }
}

groupshared float parts[side][side];

[shader("compute")]
[numthreads(side * side, 1, 1)]
void main(uniform float* sums, uniform float* dw, uniform float* db, uniform float* loss,
          uniform int64_t weights, uniform int64_t units, uniform uint slices, uniform uint hasBias,
          uniform float scale, uniform uint isColumnMajor, uniform int64_t dwSize, uniform int64_t dbSize,
          uniform int inputs, uniform int width, uniform int hidden, uniform int outputs,
          uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t count = weights + units + 1;
    const int64_t at = foldedWorkgroup(group) * side + thread % side;
    const int64_t last = dwSize + dbSize;
    const Padding padding = {inputs, width, hidden, outputs, isColumnMajor != 0};
    int64_t source = at;
    if (isAligned != 0)
        source = at < dwSize ? padding.weight(at) : at < last ? padding.bias(at - dwSize, weights) : count - 1;
    float sum = 0;
    if (at <= last && source >= 0) {
        for (uint slice = thread / side; slice < slices; slice += side) sum += sums[slice * count + source];
    }
    parts[thread / side][thread % side] = sum;
    GroupMemoryBarrierWithGroupSync();
    if (thread >= side || at > last) return;
    [ForceUnroll] for (int part = 1; part < side; ++part) sum += parts[part][thread];
    if (at < dwSize) {
        dw[at] = 2 * scale * sum;
    } else if (at == last) {
        *loss = scale * sum;
    } else if (hasBias != 0) {
        db[at - dwSize] = 2 * scale * sum;
    }
}
