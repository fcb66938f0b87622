// The activations, numbered as the host numbers them.
module activation;

public enum Activation : uint { identity, relu, leakyRelu, sigmoid, tanh }

static const float leakySlope = 0.01;

/// Neither this nor its derivative overflows. `abs` would have no slope at 0.
[Differentiable]
float logistic(float z) {
    const float decay = exp(z >= 0 ? -z : z);
    return (z >= 0 ? 1 : decay) / (1 + decay);
}

[Differentiable]
public float activate(Activation kind, float z) {
    if (kind == Activation.identity) return z;
    if (kind == Activation.sigmoid) return logistic(z);
    if (kind == Activation.tanh) return 2 * logistic(2 * z) - 1;
    return z > 0 ? z : kind == Activation.relu ? 0 : leakySlope * z;
}

/// The derivative where the activation's result is `output`.
public float slopeAt(Activation kind, float output) {
    if (kind == Activation.identity) return 1;
    if (kind == Activation.sigmoid) return output * (1 - output);
    if (kind == Activation.tanh) return 1 - output * output;
    return output > 0 ? 1 : kind == Activation.relu ? 0 : leakySlope;
}
