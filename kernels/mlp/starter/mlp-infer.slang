// Plain MLP inference to start from: one sample a thread, with its activations in the workspace.
// Two loads for each multiply-add bound it. T is the case's element type.

[[vk::binding(0)]] StructuredBuffer<T> x;
[[vk::binding(1)]] StructuredBuffer<T> w;
[[vk::binding(2)]] StructuredBuffer<T> b;
[[vk::binding(3)]] RWStructuredBuffer<T> y;
[[vk::binding(4)]] RWStructuredBuffer<float> values;  // A row of the whole batch for each unit.

/// In the order of the manifest's `scalars`.
struct Scalars {
    uint batch, inputs, width, hidden, outputs, activation, last, hasBias, isColumnMajor;
};

[[vk::push_constant]] ConstantBuffer<Scalars> s;

static const uint threads = 64;
static const uint identity = 0, relu = 1, leakyRelu = 2, sigmoid = 3;

struct Layer {
    uint inputs, outputs, activation, firstWeight, firstUnit;

    __init(uint depth) {
        inputs = depth == 0 ? s.inputs : s.width;
        outputs = depth == s.hidden ? s.outputs : s.width;
        activation = depth == s.hidden ? s.last : s.activation;
        firstWeight = depth == 0 ? 0 : (s.inputs + (depth - 1) * s.width) * s.width;
        firstUnit = depth * s.width;
    }

    uint weight(uint output, uint input) {
        return firstWeight + (s.isColumnMajor != 0 ? input * outputs + output : output * inputs + input);
    }

    float input(uint sample, uint input) {
        if (firstUnit == 0) return float(x[sample * inputs + input]);
        return values[(firstUnit - inputs + input) * s.batch + sample];
    }

    float output(uint sample, uint output) {
        float z = s.hasBias != 0 ? float(b[firstUnit + output]) : 0;
        for (uint i = 0; i < inputs; ++i) z += float(w[weight(output, i)]) * input(sample, i);
        if (activation == identity) return z;
        if (activation == relu) return max(z, 0);
        if (activation == leakyRelu) return max(z, 0.01 * z);
        return activation == sigmoid ? 1 / (1 + exp(-z)) : 2 / (1 + exp(-2 * z)) - 1;
    }
};

[shader("compute")]
[numthreads(threads, 1, 1)]
void main(uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint sample = (workgroup.y * 65535 + workgroup.x) * threads + thread;
    if (sample >= s.batch) return;
    for (uint depth = 0; depth <= s.hidden; ++depth) {
        const Layer layer = Layer(depth);
        for (uint unit = 0; unit < layer.outputs; ++unit) {
            const T value = T(layer.output(sample, unit));
            values[(layer.firstUnit + unit) * s.batch + sample] = float(value);
            if (depth == s.hidden) y[sample * s.outputs + unit] = value;
        }
    }
}
