// The network that a pipeline is specialised for, and the rows of its samples as vectors of 8 units.
module network;

__exported import kernels.mlp.matrix.sizes;
__exported import kernels.mlp.vulkan.activation;

[vk::constant_id(0)] public const int inputs = 32;
[vk::constant_id(1)] public const int width = 64;
[vk::constant_id(2)] public const int hidden = 3;
[vk::constant_id(3)] public const int outputs = 16;
[vk::constant_id(4)] const uint hiddenKind = 1;
[vk::constant_id(5)] const uint lastKind = 0;
[vk::constant_id(6)] public const int hasBias = 1;
[vk::constant_id(7)] public const int isColumnMajor = 0;

public Sizes units() {
    return { inputs, width, hidden, outputs };
}

public Activation hiddenActivation() {
    return Activation(hiddenKind);
}

public Activation lastActivation() {
    return Activation(lastKind);
}

/// The units from `first` on of a row of `count`, with zeros past its end.
public uint4 loadUnits(Element* row, int count, int first) {
    uint4 bits = 0;
    if (count % 8 == 0) {
        if (first < count) bits = loadBits(row + first);
    } else if (count % 2 == 0) {
        [ForceUnroll] for (int i = 0; i < 4; ++i) {
            if (first + 2 * i < count) bits[i] = loadAligned<4>((uint*)(row + first) + i);
        }
    } else {
        [ForceUnroll] for (int i = 0; i < 8; ++i) {
            if (first + i < count) insertElement(bits, i, row + (first + i));
        }
    }
    return bits;
}

public void storeUnits(Element* row, int count, int first, uint4 bits) {
    if (count % 8 == 0) {
        if (first < count) storeBits(row + first, bits);
    } else if (count % 2 == 0) {
        [ForceUnroll] for (int i = 0; i < 4; ++i) {
            if (first + 2 * i < count) storeAligned<4>((uint*)(row + first) + i, bits[i]);
        }
    } else {
        [ForceUnroll] for (int i = 0; i < 8; ++i) {
            if (first + i < count) ((uint16_t*)row)[first + i] = uint16_t(bits[i / 2] >> (i % 2 * 16));
        }
    }
}

/// The last layer's deltas for 8 of a sample's outputs from `first` on. Adds the squared residuals to `squares`.
public uint4 outputDeltas(uint4 results, uint4 targets, int first, inout float squares) {
    float deltas[maxPerVector];
    [ForceUnroll] for (int i = 0; i < 8; ++i) {
        const float result = Element.unpack(results, i);
        const float residual = first + i < outputs ? result - Element.unpack(targets, i) : 0;
        squares += residual * residual;
        deltas[i] = residual * slopeAt(lastActivation(), result);
    }
    return Element.pack(deltas);
}
