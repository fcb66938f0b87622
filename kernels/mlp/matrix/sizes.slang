// Where a network's layers lie in its tensors. Layer `n` reads level `n` and writes level `n + 1`.
module sizes;

__exported import kernels.common.element;

// The case's dtype in memory, and in a cooperative matrix.
#ifdef BF16
public typealias Element = bfloat16;
public typealias Factor = BFloat16;
#else
public typealias Element = half;
public typealias Factor = half;
#endif

/// The levels' sizes in any one measure: units, padded units or tiles.
public struct Sizes {
    public int inputs;
    public int width;
    public int hidden;
    public int outputs;

    public int at(int level) { return level == 0 ? inputs : level > hidden ? outputs : width; }
    public int firstWeight(int layer) { return layer == 0 ? 0 : (inputs + (layer - 1) * width) * width; }
    public int firstBias(int layer) { return layer * width; }
    public int weightCount() { return firstWeight(hidden) + at(hidden) * outputs; }
    public int biasCount() { return firstBias(hidden) + outputs; }

    public int layerOfWeight(int weight) {
        if (hidden == 0 || weight < firstWeight(1)) return 0;
        return min(1 + (weight - firstWeight(1)) / (width * width), hidden);
    }

    public bool contains(int layer, int output, int input) { return output < at(layer + 1) && input < at(layer); }

    public int weight(int layer, int output, int input, bool isColumnMajor) {
        return firstWeight(layer) + (isColumnMajor ? input * at(layer + 1) + output : output * at(layer) + input);
    }
}

/// What lies at an index of a network's row-major matrices, followed by its biases.
public struct Place {
    public bool isBias;
    public int layer;
    public int output;
    public int input;

    public __init(Sizes sizes, int at) {
        const int bias = at - sizes.weightCount();
        isBias = bias >= 0;
        layer = isBias ? min(bias / sizes.width, sizes.hidden) : sizes.layerOfWeight(at);
        const int weight = at - sizes.firstWeight(layer);
        output = isBias ? bias - sizes.firstBias(layer) : weight / sizes.at(layer);
        input = isBias ? 0 : weight % sizes.at(layer);
    }
}

/// The case's weights and biases, with zeros past the end of each layer.
public struct Parameters {
    Element* w;
    Element* b;
    Sizes units;
    uint hasBias;
    uint isColumnMajor;
    uint isAligned;

    int padded(int elements, int bytes) {
        const int multiple = isAligned != 0 ? bytes / sizeof(Element) : 1;
        return elements + multiple - 1 & -multiple;
    }

    int pitch(int layer) { return padded(units.at(isColumnMajor != 0 ? layer + 1 : layer), 16); }
    int matrixSize(int layer) { return padded(pitch(layer) * units.at(isColumnMajor != 0 ? layer : layer + 1), 128); }

    public Element weight(int layer, int output, int input) {
        if (!units.contains(layer, output, input)) return Element.narrow(0);
        const int first = layer == 0 ? 0 : matrixSize(0) + (layer - 1) * matrixSize(1);
        return w[first + (isColumnMajor != 0 ? input * pitch(layer) + output : output * pitch(layer) + input)];
    }

    public Element bias(int layer, int output) {
        if (hasBias == 0 || output >= units.at(layer + 1)) return Element.narrow(0);
        return b[layer * padded(units.width, 128) + output];
    }
}
