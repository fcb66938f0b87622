// Fills a workgroup's shared memory with one word. The workgroup then waits a little for the others to start, so
// that they take other memory than its own.

[vk::constant_id(0)] const int words = 4096;

static const int threads = 64;

groupshared uint cells[words];

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform uint* word, uniform uint* arrivals, uniform uint patience, uint thread : SV_GroupIndex) {
    const uint poison = *word;
    for (int i = int(thread); i < words; i += threads) cells[i] = poison;
    GroupMemoryBarrierWithGroupSync();
    if (thread != 0) return;
    // The store never happens, but it keeps the others alive.
    if (cells[poison % uint(words)] != poison) *word = 0;

    uint arrived;
    InterlockedAdd(arrivals[0], 1, arrived);
    const uint workgroups = WorkgroupCount().x;
    const uint everyone = (arrived / workgroups + 1) * workgroups;
    for (uint turn = 0; turn < patience && arrived < everyone; ++turn) InterlockedAdd(arrivals[0], 0, arrived);
}
