// The upper half of a float, made of integer operations so that it needs no extension.
module bfloat16;

/// The bits of the nearest bfloat16, ties to even. Users' shaders convert through it, so it is exact for tiny values too.
uint16_t nearestBits(float value) {
    const uint word = asuint(value);
    // A carry out of a NaN's fraction would leave a zero or an infinity.
    return uint16_t(select(isnan(value), 0x7fc00000u, word + 0x7fff + (word >> 16 & 1)) >> 16);
}

public struct bfloat16 : IArithmetic {
    public uint16_t bits;

    // Slang picks the conversions that cost least, so widening wins over narrowing.
    __implicit_conversion(490) public __init(float value) { bits = nearestBits(value); }
    __implicit_conversion(490) public __init(int value) { this = bfloat16(float(value)); }
    public __init(uint value) { this = bfloat16(float(value)); }
    public __init(half value) { this = bfloat16(float(value)); }
    public __init(bfloat16 value) { bits = value.bits; }
    public __init() { bits = 0; }

    public float toFloat() { return asfloat(uint(bits) << 16); }

    public bfloat16 add(bfloat16 other) { return bfloat16(toFloat() + other.toFloat()); }
    public bfloat16 sub(bfloat16 other) { return bfloat16(toFloat() - other.toFloat()); }
    public bfloat16 mul(bfloat16 other) { return bfloat16(toFloat() * other.toFloat()); }
    public bfloat16 div(bfloat16 other) { return bfloat16(toFloat() / other.toFloat()); }
    public bfloat16 mod(bfloat16 other) { return bfloat16(toFloat() % other.toFloat()); }
    public bfloat16 neg() { return bfloat16(-toFloat()); }

    public bool equals(bfloat16 other) { return toFloat() == other.toFloat(); }
    public bool lessThan(bfloat16 other) { return toFloat() < other.toFloat(); }
    public bool lessThanOrEquals(bfloat16 other) { return toFloat() <= other.toFloat(); }
}

public extension float {
    __implicit_conversion(150) public __init(bfloat16 value) { this = value.toFloat(); }
}

public extension half {
    public __init(bfloat16 value) { this = half(value.toFloat()); }
}

public extension int {
    public __init(bfloat16 value) { this = int(value.toFloat()); }
}
