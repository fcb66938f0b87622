// Winograd F(2x2,3x3) on height and width, one tile of one filter a thread, with one planted flaw.
// No write lies more than 8 elements past y.
import kernels.common.element;
import kernels.common.grid;
import faults.conv.problem;

static const int threads = 64;
static const float4x4 inputTransform = {1, 0, -1, 0, 0, 1, 1, 0, 0, -1, 1, 0, 0, 1, 0, -1};
static const float4x3 filterTransform = {1, 0, 0, 0.5, 0.5, 0.5, 0.5, -0.5, 0.5, 0, 0, 1};
static const float2x4 outputTransform = {1, 1, 1, 0, 0, 1, -1, -1};

float2x2 computeTile<T : IElement>(Problem<T> p, int sample, int filter, int3 corner) {
    const int firstChannel = p.flaw == Flaw.first_group_only ? 0 : p.groupOf(filter) * p.groupChannels();
    const int3 pad = p.flaw == Flaw.unit_pad ? min(p.pad(), int3(p.depth.pad, 1, 1)) : p.pad();
    float4x4 sums = 0;
    for (int plane = 0; plane < p.groupChannels() * p.depth.filter; ++plane) {
        const int channel = plane / p.depth.filter;
        const int slice = plane % p.depth.filter;
        const int3 origin = corner * p.stride() - pad + int3(slice * p.depth.dilation, 0, 0);
        float4x4 data;
        float3x3 taps;
        for (int i = 0; i < 16; ++i)
            data[i / 4][i % 4] = p.input(sample, firstChannel + channel, origin + int3(0, i / 4, i % 4));
        for (int i = 0; i < 9; ++i) taps[i / 3][i % 3] = p.weight(filter, channel, int3(slice, i / 3, i % 3));
        sums += mul(mul(inputTransform, data), transpose(inputTransform)) *
                mul(mul(filterTransform, taps), transpose(filterTransform));
        if (p.flaw == Flaw.f16_tile_sums) {
            for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] = asHalf(sums[i / 4][i % 4]);
        }
    }
    return mul(mul(outputTransform, sums), transpose(outputTransform)) + p.biasOf(filter);
}

[shader("compute")]
[numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Problem<T> p, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int3 tileSize = int3(1, 2, 2);
    const int3 tiles = (p.outputs() + (p.flaw == Flaw.floor_tiles ? int3(0) : tileSize - 1)) / tileSize;
    const int number = int(foldedWorkgroup(group)) * threads + thread;
    const int tile = number / p.k;
    const int filter = number % p.k;
    if (tile >= p.n * volume(tiles)) return;
    const int sample = tile / volume(tiles);
    const int3 corner = pointAt(tile % volume(tiles), tiles) * tileSize;

    const float2x2 values = computeTile(p, sample, filter, corner);
    for (int i = 0; i < 4; ++i) {
        const int3 at = corner + int3(0, i / 2, i % 2);
        const int64_t index = p.yIndex(sample, filter, at);
        const int64_t pastEnd = index - int64_t(p.n) * p.k * volume(p.outputs());
        if (isInside(at, p.outputs()) || (p.flaw == Flaw.whole_last_tile && pastEnd >= 0 && pastEnd < 8))
            p.y[index] = T.narrow(values[i / 2][i % 2]);
    }
}
