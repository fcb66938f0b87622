// dgrad as a forward convolution over blocks of dx. kernels/conv/dgrad_as_forward.hpp explains the words.
module phases;

public static const int threads = 128;

public struct PhaseAxis {
    public uint size, out, taps;
    uint stride, dilation, pad;
    public uint phases;
    uint spacing, lead, firstBlock;
    public uint blocks, forwardTaps;
    uint forwardDilation;

    /// The tap of w that a phase has at a tap of the forward convolution, or -1.
    public int sourceTap(uint phase, uint tap) {
        const uint offset = (forwardTaps - 1 - tap) * forwardDilation * stride + phase * spacing;
        const uint source = (offset - lead) / dilation;
        return offset >= lead && (offset - lead) % dilation == 0 && source < taps ? int(source) : -1;
    }

    public uint block(uint input) { return (input + pad + lead) / stride - firstBlock; }

    /// -1 if no tap lands on this input.
    public int phase(uint input) {
        const uint place = (input + pad + lead) % stride;
        return place % spacing == 0 && place / spacing < phases ? int(place / spacing) : -1;
    }
}

public struct Phases {
    public PhaseAxis depth, height, width;
    public uint batch, groups;
    public uint channels, filters;  ///< Of one group.
    public uint channelsFirst;

    public uint count() { return depth.phases * height.phases * width.phases; }

    /// The forward convolution's filter, for a channel of dx within its group.
    public uint forwardFilter(uint group, uint channel, uint phase) {
        return group * channels * count() + (channelsFirst != 0 ? channel * count() + phase : phase * channels + channel);
    }
}

/// Depth, height and width, of which the last is fastest.
public uint3 pointAt(uint number, uint height, uint width) {
    return uint3(number / width / height, number / width % height, number % width);
}
