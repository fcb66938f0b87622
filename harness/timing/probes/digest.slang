// See digest.hpp.
import harness.timing.probes.scramble;
import kernels.common.element;

static const int lanes = 256;

[shader("compute")] [numthreads(lanes, 1, 1)]
void main(uniform uint4* memory, uniform uint* digest, uniform int64_t vectors, uniform uint key,
          uint3 group : SV_GroupID, uint lane : SV_GroupIndex) {
    const int64_t step = int64_t(WorkgroupCount().x) * lanes;
    uint sum = 0;
    for (int64_t at = int64_t(group.x) * lanes + lane; at < vectors; at += step) {
        const uint4 words = loadBits(memory + at);
        const uint place = scrambled(key + uint(at));
        sum += scrambled(scrambled(scrambled(scrambled(place ^ words.x) ^ words.y) ^ words.z) ^ words.w);
    }
    InterlockedAdd(digest[lane], sum);
}
