// Plain MLP inference to start from: one sample a thread, with its activations in the workspace.
// Two loads for each multiply-add bound it. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> x;
[[vk::binding(1)]] StructuredBuffer<T> w;
[[vk::binding(2)]] StructuredBuffer<T> b;
[[vk::binding(3)]] RWStructuredBuffer<T> y;
[[vk::binding(4)]] RWStructuredBuffer<float> values;  // A row of the whole batch for each unit.

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint batch, inputs, width, hidden, outputs, activation, last, hasBias, isColumnMajor, isAligned, elementBytes;
};

[[vk::push_constant]] ConstantBuffer<Scalars> s;

static const uint threads = 64;
static const uint identity = 0, relu = 1, leakyRelu = 2, sigmoid = 3;

struct Layer {
    uint inputs, outputs, activation, firstWeight, pitch, firstBias, firstUnit;
};

uint unitsAt(uint level) {
    return level == 0 ? s.inputs : level > s.hidden ? s.outputs : s.width;
}

/// With `align`, a row or a column fills a multiple of 16 bytes, and a matrix or a bias one of 128.
uint padded(uint count, uint bytes, uint elementBytes) {
    const uint multiple = s.isAligned != 0 ? bytes / elementBytes : 1;
    return (count + multiple - 1) / multiple * multiple;
}

uint pitchOf(uint depth, uint elementBytes) {
    return padded(unitsAt(s.isColumnMajor != 0 ? depth + 1 : depth), 16, elementBytes);
}

uint matrixSize(uint depth, uint elementBytes) {
    const uint lines = unitsAt(s.isColumnMajor != 0 ? depth : depth + 1);
    return padded(lines * pitchOf(depth, elementBytes), 128, elementBytes);
}

uint matrixStart(uint depth, uint elementBytes) {
    return depth == 0 ? 0 : matrixSize(0, elementBytes) + (depth - 1) * matrixSize(1, elementBytes);
}

Layer layerAt(uint depth) {
    Layer layer;
    layer.inputs = unitsAt(depth);
    layer.outputs = unitsAt(depth + 1);
    layer.activation = depth == s.hidden ? s.last : s.activation;
    layer.firstWeight = matrixStart(depth, s.elementBytes);
    layer.pitch = pitchOf(depth, s.elementBytes);
    layer.firstBias = depth * padded(s.width, 128, s.elementBytes);
    layer.firstUnit = depth * s.width;
    return layer;
}

float weightOf(Layer layer, uint output, uint input) {
    const uint place = s.isColumnMajor != 0 ? input * layer.pitch + output : output * layer.pitch + input;
    return float(w[layer.firstWeight + place]);
}

float inputOf(Layer layer, uint sample, uint input) {
    if (layer.firstUnit == 0) return float(x[sample * layer.inputs + input]);
    return values[(layer.firstUnit - layer.inputs + input) * s.batch + sample];
}

float outputOf(Layer layer, uint sample, uint output) {
    float z = s.hasBias != 0 ? float(b[layer.firstBias + output]) : 0;
    for (uint i = 0; i < layer.inputs; ++i) z += weightOf(layer, output, i) * inputOf(layer, sample, i);
    if (layer.activation == identity) return z;
    if (layer.activation == relu) return max(z, 0);
    if (layer.activation == leakyRelu) return max(z, 0.01 * z);
    return layer.activation == sigmoid ? 1 / (1 + exp(-z)) : 2 / (1 + exp(-2 * z)) - 1;
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint sample = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (sample >= s.batch) return;
    for (uint depth = 0; depth <= s.hidden; ++depth) {
        const Layer layer = layerAt(depth);
        for (uint unit = 0; unit < layer.outputs; ++unit) {
            const T value = T(outputOf(layer, sample, unit));
            values[(layer.firstUnit + unit) * s.batch + sample] = float(value);
            if (depth == s.hidden) y[sample * s.outputs + unit] = value;
        }
    }
}
