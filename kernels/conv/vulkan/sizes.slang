// The shape of any case, with 64-bit sizes: the shader's side of `generic_launch`.
module sizes;

/// Whether some size needs more than 32 bits.
[vk::constant_id(0)] const int wide = 0;
[vk::constant_id(1)] public const int channelsFirst = 0;

public static const int threads = 64;

/// The batch, the groups, a group's channels and its filters, and then the three axes. 128 bytes of push
/// constants hold only their low words. The high ones, if any, are in memory.
public struct Sizes {
    uint* high;
    uint low[22];

    [ForceInline] public int64_t at(int index) { return (wide != 0 ? int64_t(high[index]) << 32 : 0) | int64_t(low[index]); }
}

public struct Axis {
    public int64_t size, out, taps, stride, dilation, pad;

    [ForceInline]
    public static Axis of(Sizes sizes, int first) {
        return { sizes.at(first),     sizes.at(first + 1), sizes.at(first + 2),
                 sizes.at(first + 3), sizes.at(first + 4), sizes.at(first + 5) };
    }

    /// The input under a tap, or -1 in the padding.
    public int64_t input(int64_t output, int64_t tap) {
        const int64_t at = output * stride - pad + tap * dilation;
        return at >= 0 && at < size ? at : -1;
    }
}
