// The whole network on one thread for each sample, with a backward pass from automatic differentiation.
// A sample's activations stay in the thread's own arrays, and weights are read through the cache: a load for
// each multiply-add, which bounds it. Each workgroup sums gradients into a slice of its own, with no atomics.
import kernels.common.element;
import kernels.common.grid;
import kernels.mlp.vulkan.activation;
import kernels.mlp.vulkan.blocks;

static const int maxLayers = 6;

struct Shape {
    int inputs;
    int width;
    int hidden;
    int outputs;
    Activation activation;
    Activation last;
    uint hasBias;
    uint isColumnMajor;
    int weightCount;
    int unitCount;
}

struct Network<T : IElement> {
    Shape shape;
    uint64_t w;
    uint64_t b;
    uint64_t sums;
    int thread;

    Layer<T> layer(int depth) {
        const int firstWeight = depth == 0 ? 0 : (shape.inputs + (depth - 1) * shape.width) * shape.width;
        const int firstBias = depth * shape.width;
        const bool isLast = depth == shape.hidden;
        const int bytes = 16 / T.perVector;
        return {w + firstWeight * bytes, b + firstBias * bytes,
                sums + 4 * firstWeight, sums + 4 * (shape.weightCount + firstBias),
                depth == 0 ? shape.inputs : shape.width, isLast ? shape.outputs : shape.width,
                shape.hasBias, shape.isColumnMajor, isLast ? shape.last : shape.activation, thread};
    }
}

[Differentiable]
Vector evaluate<T : IElement>(no_diff Layer<T> layer, Vector x) {
    return activateAll(layer, affine(layer, x));
}

Vector load<T : IElement>(T* row, int count) {
    Vector result = {};
    for (int i = 0; i < count; ++i) result.values[i] = row[i].widen();
    return result;
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void infer<T : IElement>(uniform T* x, uniform T* w, uniform T* b, uniform T* y, uniform int64_t batch,
                         uniform Shape shape, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t sample = foldedWorkgroup(group) * threads + thread;
    if (sample >= batch) return;
    const Network<T> network = {shape, uint64_t(w), uint64_t(b), 0, thread};
    Vector output = load(x + sample * shape.inputs, shape.inputs);
    for (int depth = 0; depth <= shape.hidden; ++depth) output = evaluate(network.layer(depth), output);
    for (int i = 0; i < shape.outputs; ++i) y[sample * shape.outputs + i] = T.narrow(output.values[i]);
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void train<T : IElement>(uniform T* x, uniform T* w, uniform T* b, uniform T* target, uniform float* sums,
                         uniform int64_t batch, uniform Shape shape, uint3 group : SV_GroupID,
                         uint thread : SV_GroupIndex) {
    const int sliceSize = shape.weightCount + shape.unitCount + 1;
    float* slice = sums + int64_t(group.x) * sliceSize;
    const Network<T> network = {shape, uint64_t(w), uint64_t(b), uint64_t(slice), thread};
    float squares = 0;
    for (int64_t first = group.x * threads; first < batch; first += WorkgroupCount().x * threads) {
        // A thread past the end keeps step with the others, on the first sample and with no residual.
        const int64_t sample = first + thread < batch ? first + thread : first;
        Vector inputs[maxLayers];
        Vector output = load(x + sample * shape.inputs, shape.inputs);
        for (int depth = 0; depth <= shape.hidden; ++depth) {
            inputs[depth] = output;
            output = evaluate(network.layer(depth), output);
        }
        Vector feedback = {};
        for (int i = 0; first + thread < batch && i < shape.outputs; ++i) {
            feedback.values[i] = output.values[i] - target[sample * shape.outputs + i].widen();
            squares += feedback.values[i] * feedback.values[i];
        }
        // NVIDIA's compiler refuses the derivative of the whole loop over the layers.
        for (int depth = shape.hidden; depth >= 0; --depth) {
            var input = diffPair(inputs[depth]);
            bwd_diff(evaluate<T>)(network.layer(depth), input, feedback);
            feedback = input.d;
        }
    }
    accumulate(slice + (sliceSize - 1), squares, thread);
}
