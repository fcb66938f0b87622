// Plain MLP kernels with one planted fault, which a specialization constant chooses. Each launch makes one
// layer's outputs, deltas or gradients, an element a thread, with all values in the workspace as f32.
import kernels.common.element;
import kernels.common.grid;
import kernels.mlp.vulkan.activation;

enum Fault : int {
    none, halfSums, narrowedFactors, tanhOverflow, rowMajorOnly, wholeVectors, writePastEnd, shortGrid,
    hiddenActivationLast, smallLeak, slopeAtZero, droppedSample, noBiasGradient, addsToGradient, squareInHalf,
    oneSubgroupOfUnits, clampedActivation, unusedUnit, lostGradientTile, repeatedLossTile, bfloatSums, bfloatGradient
}

enum Stage : uint { forward, residual, backward, gradient }

[vk::constant_id(0)] const int planted = 0;
static const int threads = 64;

bool has(Fault fault) {
    return planted == int(fault);
}

/// To 11 bits. A driver may drop a conversion to half and back.
float narrowed(float value) {
    return asfloat((asuint(value) + 0x1000) & 0xffffe000);
}

float truncatedToBfloat(float value) {
    return asfloat(asuint(value) & 0xffff0000);
}

struct Layer<T : IElement> {
    T* x;  ///< Read in place of `below` by the first layer.
    T* weights;
    T* bias;
    T* result;  ///< y, or the target.
    float* below;
    float* above;
    float* weightGradient;
    float* biasGradient;
    float* loss;
    int batch, inputs, outputs;
    Stage stage;
    Activation activation, hiddenActivation;
    uint isFirst;
    uint writesResult;  ///< y in the forward stage, and the loss in the gradient stage.
    uint hasBias, isColumnMajor;
    float scale;

    int place(int output, int input) {
        return isColumnMajor != 0 && !has(Fault.rowMajorOnly) ? input * outputs + output : output * inputs + input;
    }

    float input(int sample, int input) {
        return isFirst != 0 ? x[sample * inputs + input].widen() : below[sample * inputs + input];
    }
}

float slope(Activation kind, float output) {
    if (has(Fault.smallLeak) && kind == Activation.leakyRelu && output <= 0) return 0.001;
    if (has(Fault.slopeAtZero) && kind == Activation.leakyRelu && output == 0) return 1;
    return slopeAt(kind, output);
}

void forward<T : IElement>(Layer<T> layer, int at) {
    const int count = layer.batch * layer.outputs;
    if (has(Fault.writePastEnd) && layer.writesResult != 0 && at == count && count % 4 != 0) layer.result[at] = T.narrow(0);
    const int sample = at / layer.outputs;
    const int output = at % layer.outputs;
    if (at >= count || has(Fault.shortGrid) && sample >= 65535) return;
    const int terms = has(Fault.wholeVectors) && layer.inputs > 4 ? layer.inputs / 4 * 4 : layer.inputs;
    float z = layer.hasBias != 0 ? layer.bias[output].widen() : 0;
    for (int input = 0; input < terms; ++input) {
        const float weight = layer.weights[layer.place(output, input)].widen();
        const float value = layer.input(sample, input);
        z += has(Fault.narrowedFactors) ? narrowed(weight) * narrowed(value) : weight * value;
        if (has(Fault.halfSums)) z = narrowed(z);
        if (has(Fault.bfloatSums)) z = truncatedToBfloat(z);
    }
    if (has(Fault.clampedActivation) && T.perVector == 8) z = min(z, 16384);
    const Activation kind = has(Fault.hiddenActivationLast) && layer.isFirst != 0 ? layer.hiddenActivation : layer.activation;
    const bool overflows = has(Fault.tanhOverflow) && kind == Activation.tanh;
    const T result = T.narrow(overflows ? (exp(2 * z) - 1) / (exp(2 * z) + 1) : activate(kind, z));
    layer.above[at] = result.widen();
    if (layer.writesResult != 0) layer.result[at] = result;
}

/// Replaces a sample's outputs with deltas, and leaves its squared residuals after them all.
void residual<T : IElement>(Layer<T> layer, int sample) {
    if (sample >= layer.batch) return;
    float squares = 0;
    for (int at = sample * layer.outputs; at < (sample + 1) * layer.outputs; ++at) {
        const float difference = layer.above[at] - layer.result[at].widen();
        squares += has(Fault.squareInHalf) ? min(difference * difference, 65504) : difference * difference;
        layer.above[at] = difference * slope(layer.activation, layer.above[at]);
    }
    layer.above[layer.batch * layer.outputs + sample] = squares;
}

void backward<T : IElement>(Layer<T> layer, int at) {
    if (at >= layer.batch * layer.inputs) return;
    const int terms = has(Fault.oneSubgroupOfUnits) ? min(layer.outputs, 32) : layer.outputs;
    float sum = 0;
    for (int output = 0; output < terms; ++output) {
        sum += layer.weights[layer.place(output, at % layer.inputs)].widen() *
               layer.above[at / layer.inputs * layer.outputs + output];
    }
    layer.below[at] = sum * slope(layer.hiddenActivation, layer.below[at]);
}

/// A weight's gradient; past the weights a bias's; past those, in the last layer, the loss.
void gradient<T : IElement>(Layer<T> layer, int at) {
    const int input = at / layer.outputs;
    const int output = at % layer.outputs;
    const bool isLoss = input > layer.inputs;
    if (at > (layer.inputs + 1) * layer.outputs || isLoss && layer.writesResult == 0) return;
    const int samples = has(Fault.droppedSample) && layer.batch > 256 ? layer.batch / 2 * 2 : layer.batch;
    float sum = 0;
    // Unrolled, since lavapipe ends a thread's loops after 65535 iterations.
    for (int first = 0; first < samples; first += 2) {
        [ForceUnroll] for (int offset = 0; offset < 2; ++offset) {
            const int sample = min(first + offset, samples - 1);
            const float delta = layer.above[isLoss ? layer.batch * layer.outputs + sample : sample * layer.outputs + output];
            const float term = input < layer.inputs ? delta * layer.input(sample, input) : delta;
            // A tile of 32 samples, in the middle of a large batch whose size allows no exact data.
            const bool isInTile = samples > 32768 && samples % 2 == 1 && sample / 32 == samples / 64;
            if (has(Fault.lostGradientTile) && isInTile && layer.isFirst != 0 && input < layer.inputs) continue;
            if (has(Fault.repeatedLossTile) && isInTile && isLoss) sum += term;
            if (first + offset < samples) sum += term;
        }
    }
    if (has(Fault.unusedUnit) && layer.writesResult != 0 && input < layer.inputs && layer.outputs >= 4) {
        bool isUnused = true;
        for (int unit = 0; unit < layer.outputs; ++unit)
            isUnused = isUnused && layer.weights[layer.place(unit, input)].widen() == 0;
        if (isUnused && layer.isFirst == 0) sum = 0;
    }
    if (has(Fault.bfloatGradient) && !isLoss) sum = truncatedToBfloat(sum);
    if (isLoss) {
        *layer.loss = layer.scale * sum;
    } else if (input < layer.inputs) {
        float* place = layer.weightGradient + layer.place(output, input);
        *place = 2 * layer.scale * sum + (has(Fault.addsToGradient) ? *place : 0);
    } else if (layer.hasBias != 0) {
        layer.biasGradient[output] = has(Fault.noBiasGradient) ? 0 : 2 * layer.scale * sum;
    }
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Layer<T> layer, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int at = int(foldedWorkgroup(group)) * threads + thread;
    if (layer.stage == Stage.forward) forward(layer, at);
    if (layer.stage == Stage.residual) residual(layer, at);
    if (layer.stage == Stage.backward) backward(layer, at);
    if (layer.stage == Stage.gradient) gradient(layer, at);
}
