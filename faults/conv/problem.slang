// The arguments and indexing that the faulty convolution shaders share.
module problem;

import kernels.common.element;

public enum Flaw {
#include "flaws.inc"
};

public struct Axis {
    public int size;
    public int outputs;
    public int filter;
    public int stride;
    public int dilation;
    public int pad;
}

/// The push constants. Vectors of coordinates are depth, height, width.
public struct Problem<T : IElement> {
    public T* x;
    public T* w;
    public T* bias;
    public T* y;
    public Flaw flaw;
    public int n;
    public int c;
    public int k;
    public int groups;
    public int flags;  ///< 1 for channels last, and 2 for a bias.
    public Axis depth;
    public Axis height;
    public Axis width;

    public int3 size() { return int3(depth.size, height.size, width.size); }
    public int3 outputs() { return int3(depth.outputs, height.outputs, width.outputs); }
    public int3 filter() { return int3(depth.filter, height.filter, width.filter); }
    public int3 stride() { return int3(depth.stride, height.stride, width.stride); }
    public int3 dilation() { return int3(depth.dilation, height.dilation, width.dilation); }
    public int3 pad() { return int3(depth.pad, height.pad, width.pad); }
    public bool isLast() { return (flags & 1) != 0; }
    public int groupChannels() { return c / groups; }
    public int groupOf(int filterNumber) { return filterNumber / (k / groups); }

    public int64_t xIndex(int sample, int channel, int3 at) { return index(sample, channel, c, at, size()); }
    public int64_t yIndex(int sample, int channel, int3 at) { return index(sample, channel, k, at, outputs()); }

    /// Zero in the padding.
    public float input(int sample, int channel, int3 at) {
        if (!isInside(at, size())) return 0;
        return x[xIndex(sample, channel, at)].widen();
    }

    public float weight(int filterNumber, int channel, int3 tap) {
        return w[index(filterNumber, channel, groupChannels(), tap, filter())].widen();
    }

    public float biasOf(int channel) {
        if ((flags & 2) == 0) return 0;
        return bias[channel].widen();
    }

    int64_t index(int item, int channel, int channels, int3 at, int3 extent) {
        const int position = (at.x * extent.y + at.y) * extent.z + at.z;
        if (isLast()) return (int64_t(item) * volume(extent) + position) * channels + channel;
        return (int64_t(item) * channels + channel) * volume(extent) + position;
    }
}

public int volume(int3 extent) {
    return extent.x * extent.y * extent.z;
}

public int3 pointAt(int position, int3 extent) {
    return int3(position / extent.z / extent.y, position / extent.z % extent.y, position % extent.z);
}

public bool isInside(int3 at, int3 extent) {
    return all(at >= 0) && all(at < extent);
}

/// Rounds to the precision and range of f16, in bits, since a driver may optimise a conversion away.
public float asHalf(float value) {
    if (abs(value) > 65519) return asfloat(asuint(value) & 0x80000000 | 0x7f800000);
    return asfloat((asuint(value) + 0xfff + (asuint(value) >> 13 & 1)) & ~0x1fff);
}
