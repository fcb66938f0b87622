// Cuts channels-last 16-bit weights into the fragments of matrix_tile.slang, in the order that a subgroup reads them:
// [group][block of filters][stage][halo tap][step][fragment of filters], filled out with zeros.
// A workgroup is one subgroup, and makes the fragments of one step through shared memory. Bound by latency.
import kernels.common.grid;
import kernels.conv.vulkan.fragment;

static const int stepTotal = filterFragments * fragmentVectors;
groupshared uint4 staged[stepTotal];

/// `vectors` is one tap's channels. The halo's taps vary faster in `w` than the `gatheredTaps`.
[shader("compute")] [numthreads(lanes, 1, 1)]
void main(uniform uint4* w, uniform uint4* packed, uniform uint groups, uniform uint filters, uniform uint blocks,
          uniform uint stages, uniform uint gatheredTaps, uniform uint haloTaps, uniform uint vectors,
          uint3 workgroup : SV_GroupID, uint lane : SV_GroupIndex) {
    const uint index = uint(foldedWorkgroup(workgroup));
    const uint haloTap = index / steps % haloTaps;
    const uint stage = index / steps / haloTaps % stages;
    const uint block = index / steps / haloTaps / stages;
    const uint group = block / blocks;
    if (group >= groups) return;

    [unroll] for (int first = 0; first < stepTotal; first += lanes) {
        const uint slot = first + lane;
        const uint filter = block % blocks * filterFragments * matrixN + slot / stepVectors;
        const uint column = (stage * steps + index % steps) * stepVectors + slot % stepVectors;
        const uint tap = ((group * filters + filter) * gatheredTaps + column / vectors) * haloTaps + haloTap;
        uint4 bits = 0;
        if (filter < filters && column < gatheredTaps * vectors && slot < stepTotal)
            bits = loadAligned<16>(w + (tap * vectors + column % vectors));
        if (slot < stepTotal) storeShared(__getAddress(staged[slot]), bits);
    }
    GroupMemoryBarrierWithGroupSync();
    [unroll] for (int j = 0; j < filterFragments; ++j) {
        storeWeights(packed + (index * stepTotal + j * fragmentVectors),
                     Weights.loadShared<Order.ColumnMajor>(__getAddress(staged[j * fragmentVectors]), stepVectors));
    }
}
