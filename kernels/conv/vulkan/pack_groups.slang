// Spreads channels-last 16-bit weights over the block-diagonal fragments of grouped.slang, in the order that a
// subgroup reads them: [slice][tap of the depth][tap of the width][step][tap of the height].
// A workgroup is one subgroup, and makes one fragment through shared memory. Bound by latency.
import kernels.common.grid;
import kernels.conv.vulkan.fragment;

groupshared uint4 staged[fragmentVectors];

[shader("compute")] [numthreads(lanes, 1, 1)]
void main(uniform uint16_t* w, uniform uint4* packed, uniform uint filters, uniform uint groupFilters,
          uniform uint groupChannels, uniform uint depth, uniform uint height, uniform uint width,
          uint3 workgroup : SV_GroupID, uint lane : SV_GroupIndex) {
    const uint index = uint(foldedWorkgroup(workgroup));
    const uint column = index / height / steps;
    const uint tap = (column / width % depth * height + index % height) * width + column % width;
    const uint firstFilter = column / width / depth * matrixN;
    if (firstFilter >= filters) return;
    const uint firstChannel = firstFilter / groupFilters * groupChannels / 8 * 8 + index / height % steps * matrixK;

    for (uint slot = lane; slot < fragmentVectors; slot += lanes) {
        const uint filter = firstFilter + slot / stepVectors;
        // Before the filter's group it wraps round, and so lies past the group.
        const uint lead = firstChannel + slot % stepVectors * 8 - filter / groupFilters * groupChannels;
        uint16_t values[8];
        [ForceUnroll] for (uint i = 0; i < 8; ++i) {
            values[i] = 0;
            if (filter < filters && lead + i < groupChannels)
                values[i] = w[(filter * depth * height * width + tap) * groupChannels + lead + i];
        }
        uint4 bits;
        [ForceUnroll] for (int i = 0; i < 4; ++i) bits[i] = bit_cast<uint>(uint16_t2(values[2 * i], values[2 * i + 1]));
        storeShared(__getAddress(staged[slot]), bits);
    }
    GroupMemoryBarrierWithGroupSync();
    storeWeights(packed + index * fragmentVectors, Weights.loadShared<Order.ColumnMajor>(__getAddress(staged[0]), stepVectors));
}
