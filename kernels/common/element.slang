// Elements of any dtype: computed in f32, and moved 16 bytes at a time.
module element;

__exported import kernels.common.bfloat16;

/// `half`, `bfloat16` or `float`. An entry point is generic over it: `void main<T : IElement>(...)`.
public interface IElement {
    /// How many lie in 16 bytes.
    public static const int perVector;

    public float widen();
    public static This narrow(float value);
    /// The element at `index` of 16 bytes. A constant index keeps them in registers.
    public static float unpack(uint4 bits, int index);
    /// Rounds the first `perVector` of `values` into 16 bytes.
    public static uint4 pack(float values[maxPerVector]);
    /// Four elements, at an address that is a multiple of their size: for mixing tensors of different widths.
    public static float4 loadFour(uint* address);
    public static void storeFour(uint* address, float4 values);
}

public static const int maxPerVector = 8;

public uint packHalves(float low, float high) {
    return bit_cast<uint>(half2(half(low), half(high)));
}

public float2 unpackHalves(uint bits) {
    return float2(bit_cast<half2>(bits));
}

public extension half : IElement {
    public static const int perVector = 8;

    public float widen() { return float(this); }
    public static half narrow(float value) { return half(value); }
    public static float unpack(uint4 bits, int index) { return unpackHalves(bits[index / 2])[index % 2]; }

    public static uint4 pack(float values[maxPerVector]) {
        return uint4(packHalves(values[0], values[1]), packHalves(values[2], values[3]),
                     packHalves(values[4], values[5]), packHalves(values[6], values[7]));
    }

    public static float4 loadFour(uint* address) {
        const uint2 bits = loadAligned<8>((uint2*)address);
        return float4(unpackHalves(bits.x), unpackHalves(bits.y));
    }

    public static void storeFour(uint* address, float4 values) {
        storeAligned<8>((uint2*)address, uint2(packHalves(values.x, values.y), packHalves(values.z, values.w)));
    }
}

/// The float whose upper half is the nearest bfloat16, ties to even. Its lower half means nothing. It adds just under
/// half a step as a float, which saves the test for NaN in bfloat16's own conversion. In return it truncates
/// subnormals, and may truncate all below 2^-117 on a device that flushes them.
uint roundedToUpperHalf(float value) {
    const uint word = asuint(value);
    const float powerOfTwo = asfloat(word & 0xff800000);
    const float tieBroken = asfloat(word | word >> 16 & 1);
    return asuint(fma(powerOfTwo, 0x7fff / float(1 << 23), tieBroken));
}

public uint packBFloats(float low, float high) {
    return roundedToUpperHalf(low) >> 16 | roundedToUpperHalf(high) & 0xffff0000;
}

public float2 unpackBFloats(uint bits) {
    return asfloat(uint2(bits << 16, bits & 0xffff0000));
}

public extension bfloat16 : IElement {
    public static const int perVector = 8;

    public float widen() { return toFloat(); }
    public static bfloat16 narrow(float value) { return bit_cast<bfloat16>(uint16_t(roundedToUpperHalf(value) >> 16)); }
    public static float unpack(uint4 bits, int index) { return unpackBFloats(bits[index / 2])[index % 2]; }

    public static uint4 pack(float values[maxPerVector]) {
        return uint4(packBFloats(values[0], values[1]), packBFloats(values[2], values[3]),
                     packBFloats(values[4], values[5]), packBFloats(values[6], values[7]));
    }

    public static float4 loadFour(uint* address) {
        const uint2 bits = loadAligned<8>((uint2*)address);
        return float4(unpackBFloats(bits.x), unpackBFloats(bits.y));
    }

    public static void storeFour(uint* address, float4 values) {
        storeAligned<8>((uint2*)address, uint2(packBFloats(values.x, values.y), packBFloats(values.z, values.w)));
    }
}

public extension float : IElement {
    public static const int perVector = 4;

    public float widen() { return this; }
    public static float narrow(float value) { return value; }
    public static float unpack(uint4 bits, int index) { return asfloat(bits[index]); }

    public static uint4 pack(float values[maxPerVector]) {
        return asuint(float4(values[0], values[1], values[2], values[3]));
    }

    public static float4 loadFour(uint* address) { return asfloat(loadAligned<16>((uint4*)address)); }
    public static void storeFour(uint* address, float4 values) { storeAligned<16>((uint4*)address, asuint(values)); }
}

/// The 16 bytes at `address`, which must be a multiple of 16.
public uint4 loadBits<T>(T* address) {
    return loadAligned<16>((uint4*)address);
}

public void storeBits<T>(T* address, uint4 bits) {
    storeAligned<16>((uint4*)address, bits);
}

/// Copies an element, unconverted, to `index` of 16 bytes that hold zeros there.
public void insertElement<T : IElement>(inout uint4 bits, int index, T* address) {
    if (T.perVector == 4) {
        bits[index] = *(uint*)address;
    } else {
        bits[index / 2] |= uint(*(uint16_t*)address) << (index % 2 * 16);
    }
}

/// Widens the 16 bytes at `address` into the first `T.perVector` values. The rest are zero.
public float[maxPerVector] loadVector<T : IElement>(T* address) {
    const uint4 bits = loadBits(address);
    float values[maxPerVector] = {};
    [ForceUnroll] for (int i = 0; i < T.perVector; ++i) values[i] = T.unpack(bits, i);
    return values;
}

public void storeVector<T : IElement>(T* address, float values[maxPerVector]) {
    storeBits(address, T.pack(values));
}

public float4 loadFour<T : IElement>(T* address) {
    return T.loadFour((uint*)address);
}

public void storeFour<T : IElement>(T* address, float4 values) {
    T.storeFour((uint*)address, values);
}
