// Adds up, in a fixed order, the f32 partial sums of a GEMM whose reduction was split, and writes y with the bias.
// A thread takes four filters of one row. Bound by memory.
import kernels.common.element;
import kernels.common.grid;
import kernels.conv.vulkan.gather;

static const int threads = 128;

/// `bias` is null if there is none.
[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* bias, uniform T* y, uniform Split split, uniform Geometry geometry,
                        uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint index = uint(foldedWorkgroup(workgroup)) * threads + thread;
    const uint quads = (geometry.filters + 3) / 4;
    const uint filter = index % quads * 4;
    const uint group = index / quads % geometry.groups;
    const uint row = split.firstRow + index / quads / geometry.groups;
    const int64_t target = geometry.rowTarget(row);
    if (target < 0) return;

    float4 sums = 0;
    for (uint part = 0; part < split.parts; ++part) sums += loadFour(split.at(part, group, row, filter));
    const uint channel = group * geometry.filters + filter;
    const int count = int(geometry.filters - filter);
    geometry.writeFour(y, target, channel, count, sums + loadBias(bias, channel, count));
}
