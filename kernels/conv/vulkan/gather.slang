// The left factor of an implicit GEMM over a channels-last input. A row is an output position, and the
// reduction runs over (tap, channel) in vectors of 16 bytes. row_space.hpp explains how rows are numbered.
module gather;

import kernels.common.element;

public struct Axis {
    public uint size;
    public uint out;
    public uint taps;  ///< Those that are gathered; 1 where a halo serves the taps.
    public uint stride;
    public uint dilation;
    public uint pad;

    /// The input under the first tap. In the padding it wraps round, and so lies past `size`.
    uint origin(uint output) { return output * stride - pad; }

    /// A bit for each tap that reads inside the input.
    uint tapsInside(uint output) {
        uint bits = 0;
        for (uint tap = 0; tap < taps; ++tap) bits |= uint(origin(output) + tap * dilation < size) << tap;
        return bits;
    }
}

/// A row's or a column's share of an input's address, in vectors, and its taps as one bit set for all axes:
/// those that the row may read, or the three that the column needs.
public struct Source {
    public uint offset;
    public uint taps;
}

/// One workgroup's part of the product.
public struct Tile {
    public uint firstRow;
    public uint firstFilter;  ///< Within the group.
    public uint group;
}

/// A workgroup's tile, and which of so many parts of its reduction it takes.
public struct Share {
    public uint tile;
    public uint part;
    public uint parts;

    /// From x up to y, of `stages`.
    public uint2 of(uint stages) {
        const uint2 ends = uint2(part, part + 1);
        return stages / parts * ends + min(ends, uint2(stages % parts));
    }
}

/// The tiles after the first `wholeTiles` have their reduction divided into parts, which leave their f32 sums
/// for merge.slang.
public struct Split {
    public float* sums;
    public uint wholeTiles;
    public uint firstRow;  ///< Of the tiles that are divided.
    public uint parts;
    public uint rowPitch;
    uint groupPitch;
    uint partPitch;

    public Share share(uint workgroup) {
        if (workgroup < wholeTiles) return { workgroup, 0, 1 };
        return { wholeTiles + (workgroup - wholeTiles) / parts, (workgroup - wholeTiles) % parts, parts };
    }

    public float* at(uint part, uint group, uint row, uint filter) {
        return sums + (part * partPitch + (row - firstRow) * rowPitch + group * groupPitch + filter);
    }
}

public struct Geometry {
    public Axis depth;
    public Axis height;
    public Axis width;
    public uint batch;
    public uint groups;
    public uint vectors;  ///< Of one group at one position.
    public uint filters;  ///< Of one group.
    public uint pitchHeight;
    public uint pitchWidth;
    public uint strips;
    public uint stripWidth;
    public uint rows;
    public uint channelsFirst;  ///< Of the output.

    /// Filters vary fastest, so that workgroups that share inputs run together.
    public Optional<Tile> tile(uint number, uint tileRows, uint tileFilters) {
        const uint filterTiles = (filters + tileFilters - 1) / tileFilters;
        const uint rest = number / filterTiles;
        const Tile found = { rest / groups * tileRows, number % filterTiles * tileFilters, rest % groups };
        if (found.firstRow >= rows) return none;
        return found;
    }

    /// The sample, and the output's depth, height and width.
    uint4 position(uint row) {
        const uint line = row / pitchWidth;
        const uint strip = line / pitchHeight;
        const uint plane = strip / strips;
        return uint4(plane / depth.out, plane % depth.out, line % pitchHeight,
                     strip % strips * stripWidth + row % pitchWidth);
    }

    uint inputOffset(uint plane, uint h, uint w) {
        return ((plane * height.size + h) * width.size + w) * groups * vectors;
    }

    uint joinTaps(uint d, uint h, uint w) { return ((w << height.taps | h) << depth.taps) | d; }

    public Source rowSource(uint row, uint group) {
        const uint4 at = position(row);
        const uint offset =
            inputOffset(at.x * depth.size + depth.origin(at.y), height.origin(at.z), width.origin(at.w));
        const uint taps = joinTaps(depth.tapsInside(at.y), height.tapsInside(at.z), width.tapsInside(at.w));
        return { offset + group * vectors, row < rows ? taps : 0 };
    }

    /// Past the reduction's end, a column needs taps that no row has.
    public Source columnSource(uint column) {
        const uint tap = column / vectors;
        const uint w = tap % width.taps;
        const uint h = tap / width.taps % height.taps;
        const uint d = tap / width.taps / height.taps;
        return { inputOffset(d * depth.dilation, h * height.dilation, w * width.dilation) + column % vectors,
                 d < depth.taps ? joinTaps(1u << d, 1u << h, 1u << w) : ~0u };
    }

    /// The length of the reduction, in vectors.
    public uint columns() { return depth.taps * height.taps * width.taps * vectors; }

    /// The columns from x up to y. For these rows, the others lie in the padding of the depth.
    public uint2 columnsInside(uint firstRow, uint count) {
        const uint planeRows = strips * pitchHeight * pitchWidth;
        const uint plane = firstRow / planeRows;
        if (depth.taps == 1 || firstRow % planeRows + count > planeRows) return uint2(0, columns());
        const uint taps = depth.tapsInside(plane % depth.out);
        if (taps == 0) return uint2(0);
        return uint2(firstbitlow(taps), firstbithigh(taps) + 1) * (height.taps * width.taps * vectors);
    }

    uint outputPositions() { return depth.out * height.out * width.out; }

    /// Elements from one output channel to the next.
    public uint filterStride() { return channelsFirst != 0 ? outputPositions() : 1; }

    /// The index of the row's output in channel 0, or -1 if the row is no output.
    public int64_t rowTarget(uint row) {
        const uint4 at = position(row);
        if (at.x >= batch || at.z >= height.out || at.w >= width.out || row % pitchWidth >= stripWidth) return -1;
        const uint inSample = (at.y * height.out + at.z) * width.out + at.w;
        const int64_t channels = groups * filters;
        return channels * (at.x * outputPositions()) + (channelsFirst != 0 ? 1 : channels) * inSample;
    }

    /// Writes a row's outputs in four channels, or in `count` if that is less.
    public void writeFour<T : IElement>(T* y, int64_t target, uint channel, int count, float4 values) {
        T* first = y + (target + int64_t(filterStride()) * channel);
        if (count > 0 && channelsFirst == 0 && filters % 4 == 0) {
            storeFour(first, values);
        } else {
            for (int i = 0; i < min(count, 4); ++i) {
                first[int64_t(filterStride()) * i] = T.narrow(values.x);
                values = values.yzwx;
            }
        }
    }
}

/// The biases of four channels: zero past `count`, or if `bias` is null.
public float4 loadBias<T : IElement>(T* bias, uint channel, int count) {
    float4 values = 0;
    [ForceUnroll] for (int i = 0; i < 4; ++i) {
        if (bias != nullptr && i < count) values[i] = bias[channel + i].widen();
    }
    return values;
}

/// A vector that is loaded without a branch, and only cleared when it is used, so that many loads are in flight.
public struct Gathered {
    public uint4 bits;
    public bool wanted;

    [ForceInline]
    public static Gathered load(uint4* tensor, uint offset, bool wanted) {
        return { loadAligned<16>(tensor + select(wanted, offset, 0)), wanted };
    }

    public uint4 value() { return select(wanted, bits, uint4(0)); }
}

/// Zero in the padding.
[ForceInline]
public Gathered gatherVector(uint4* x, Source row, Source column) {
    return Gathered.load(x, row.offset + column.offset, (row.taps & column.taps) == column.taps);
}

/// Four of the elements in a vector.
public float4 quadOf<T : IElement>(uint4 bits, int quad) {
    return float4(T.unpack(bits, 4 * quad), T.unpack(bits, 4 * quad + 1), T.unpack(bits, 4 * quad + 2),
                  T.unpack(bits, 4 * quad + 3));
}
