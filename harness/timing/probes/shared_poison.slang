// Fills a workgroup's shared memory with one word. The workgroup then waits a little for the others to start, so
// that they take other memory than its own.

[vk::constant_id(0)] const int words = 4096;
/// In each turn of the wait, up to 32, since lavapipe ends a loop after 65535 turns.
[vk::constant_id(1)] const int polls = 1;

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
    for (uint turn = 0; turn < patience && arrived < everyone; ++turn) {
        [ForceUnroll] for (int poll = 0; poll < 32; ++poll) {
            if (poll < polls) InterlockedAdd(arrivals[0], 0, arrived);
        }
    }
}
