// The whole network on one thread for each sample, with a backward pass from automatic differentiation.
// A layer's values are in the thread's registers, and the weights pass through shared memory, at one
// load for four products. Each workgroup sums gradients into a slice of its own, with no atomics.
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

[shader("compute")]
[numthreads(threads, 1, 1)]
void infer<T : IElement>(uniform T* x, uniform T* w, uniform T* b, uniform T* y, uniform int64_t batch,
                         uniform Shape shape, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t sample = foldedWorkgroup(group) * threads + thread;
    const Network<T> network = {shape, uint64_t(w), uint64_t(b), 0, thread};
    // A thread past the end keeps step with the others.
    Vector output = loadValues(x + min(sample, batch - 1) * shape.inputs, shape.inputs, thread);
    for (int depth = 0; depth <= shape.hidden; ++depth) output = evaluate(network.layer(depth), output);
    if (sample < batch) storeValues(y + sample * shape.outputs, shape.outputs, output, thread);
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
        Vector output = loadValues(x + sample * shape.inputs, shape.inputs, thread);
        for (int depth = 0; depth <= shape.hidden; ++depth) {
            inputs[depth] = output;
            output = evaluate(network.layer(depth), output);
        }
        const Vector wanted = loadValues(target + sample * shape.outputs, shape.outputs, thread);
        Vector feedback;
        [ForceUnroll] for (int run = 0; run < allRuns; ++run) {
            feedback.runs[run] = first + thread < batch ? output.runs[run] - wanted.runs[run] : 0;
            squares += dot(feedback.runs[run], feedback.runs[run]);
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
