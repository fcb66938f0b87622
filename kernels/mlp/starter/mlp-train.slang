// A plain MLP training step to start from. `propagate` takes one sample a thread forward and back, and leaves
// its activations and deltas in the workspace. `reduce` sums one gradient, or the loss, in each workgroup.
// Two loads for each multiply-add bound both. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> x;
[[vk::binding(1)]] StructuredBuffer<T> w;
[[vk::binding(2)]] StructuredBuffer<T> b;
[[vk::binding(3)]] StructuredBuffer<T> target;
[[vk::binding(4)]] RWStructuredBuffer<float> loss;
[[vk::binding(5)]] RWStructuredBuffer<float> dw;
[[vk::binding(6)]] RWStructuredBuffer<float> db;
// A row of the whole batch for each unit's activations, then for its deltas, then for the squared residuals.
[[vk::binding(7)]] RWStructuredBuffer<float> values;

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint batch, inputs, width, hidden, outputs, activation, last, hasBias, isColumnMajor, isAligned, elementBytes, weights, units;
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

/// The activation's derivative where its result is `a`.
float slope(uint activation, float a) {
    if (activation == identity) return 1;
    if (activation == relu || activation == leakyRelu) return a > 0 ? 1 : activation == relu ? 0 : 0.01;
    return activation == sigmoid ? a * (1 - a) : 1 - a * a;
}

uint deltaAt(uint unit, uint sample) {
    return (s.units + unit) * s.batch + sample;
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void propagate(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint sample = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (sample >= s.batch) return;
    for (uint depth = 0; depth <= s.hidden; ++depth) {
        const Layer layer = layerAt(depth);
        for (uint unit = 0; unit < layer.outputs; ++unit)
            values[(layer.firstUnit + unit) * s.batch + sample] = float(T(outputOf(layer, sample, unit)));
    }
    float squares = 0;
    for (int depth = int(s.hidden); depth >= 0; --depth) {
        const Layer layer = layerAt(depth);
        const Layer above = layerAt(depth + 1);
        for (uint unit = 0; unit < layer.outputs; ++unit) {
            const float a = values[(layer.firstUnit + unit) * s.batch + sample];
            float feedback = 0;
            if (depth == s.hidden) {
                feedback = a - float(target[sample * s.outputs + unit]);
                squares += feedback * feedback;
            } else {
                for (uint i = 0; i < above.outputs; ++i)
                    feedback += weightOf(above, i, unit) * values[deltaAt(above.firstUnit + i, sample)];
            }
            values[deltaAt(layer.firstUnit + unit, sample)] = feedback * slope(layer.activation, a);
        }
    }
    values[deltaAt(s.units, sample)] = squares;
}

/// The weight with a number, which counts no padding. A line is a row or a column.
struct Weight {
    uint depth, line, place;
};

Weight weightAt(uint number) {
    const uint first = s.inputs * s.width;
    Weight weight;
    weight.depth = s.hidden == 0 || number < first ? 0 : min(1 + (number - first) / (s.width * s.width), s.hidden);
    const uint own = weight.depth == 0 ? number : number - first - (weight.depth - 1) * s.width * s.width;
    const uint count = unitsAt(s.isColumnMajor != 0 ? weight.depth + 1 : weight.depth);
    weight.line = own / count;
    weight.place = own % count;
    return weight;
}

/// One sample's share of a weight's gradient, or past the weights of a bias's, or past those of the loss.
float term(uint at, uint sample) {
    if (at >= s.weights) return values[deltaAt(at - s.weights, sample)];
    const Weight weight = weightAt(at);
    const Layer layer = layerAt(weight.depth);
    const uint output = s.isColumnMajor != 0 ? weight.place : weight.line;
    const uint input = s.isColumnMajor != 0 ? weight.line : weight.place;
    return values[deltaAt(layer.firstUnit + output, sample)] * inputOf(layer, sample, input);
}

// Where a gradient lies. For the number after the last, these give the end of the tensor.

uint dwAt(uint number) {
    const Weight weight = weightAt(number);
    const uint at = matrixStart(weight.depth, 4) + weight.line * pitchOf(weight.depth, 4) + weight.place;
    return number == s.weights ? padded(at, 128, 4) : at;
}

uint dbAt(uint unit) {
    const uint at = unit + min(unit / s.width, s.hidden) * (padded(s.width, 128, 4) - s.width);
    return unit == s.units ? padded(at, 128, 4) : at;
}

groupshared float parts[threads];

[shader("compute")]
[numthreads(threads, 1, 1)]
void reduce(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint at = workgroup.y * 65535 + workgroup.x;
    if (at > s.weights + s.units) return;
    float sum = 0;
    for (uint sample = thread; sample < s.batch; sample += threads) sum += term(at, sample);
    parts[thread] = sum;
    GroupMemoryBarrierWithGroupSync();
    if (thread != 0) return;
    for (uint other = 1; other < min(threads, s.batch); ++other) sum += parts[other];
    const float mean = sum / (float(s.batch) * s.outputs);
    if (at < s.weights) {
        dw[dwAt(at)] = 2 * mean;
        for (uint gap = dwAt(at) + 1; gap < dwAt(at + 1); ++gap) dw[gap] = 0;
    } else if (at == s.weights + s.units) {
        loss[0] = mean;
    } else if (s.hasBias != 0) {
        const uint unit = at - s.weights;
        db[dbAt(unit)] = 2 * mean;
        for (uint gap = dbAt(unit) + 1; gap < dbAt(unit + 1); ++gap) db[gap] = 0;
    }
}
