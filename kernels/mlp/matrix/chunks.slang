// How the cooperative-vector kernels cut a network into matrices, and where they sum its gradients.
module chunks;

public static const int inputChunk = 32;
public static const int outputChunk = 16;

/// The first layer has a matrix for each chunk of inputs, and the last one for each chunk of outputs.
public int firstMatrix(int inputChunks, int layer) {
    return layer == 0 ? 0 : inputChunks + layer - 1;
}

/// Partial sums in f16: each has every matrix, and then the padded biases. Each has a sum of squared residuals too.
public struct Slices {
    half* sums;
    public float* squares;
    public int count;
    int stride;

    public half* at(int slice) { return sums + slice * stride; }
}
