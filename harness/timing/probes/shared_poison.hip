// Fills a workgroup's dynamic shared memory with one word. No device clears it for the next launch.

extern "C" __global__ void poison_shared(const uint32_t* word, int words) {
    extern __shared__ uint32_t cells[];
    // Nothing here reads them, so plain stores could be dropped.
    volatile uint32_t* const kept = cells;
    const uint32_t poison = *word;
    for (int i = threadIdx.x; i < words; i += blockDim.x) kept[i] = poison;
}
