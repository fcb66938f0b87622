// The device's side of scatter.cpp. A thread moves one element, which is `halves` words of 16 bits.
#include "harness/timing/probes/eviction.hiph"

extern "C" __global__ void scatter(const uint16_t* from, uint16_t* placed, const int64_t* table,
                                   int64_t elements, uint32_t axes, uint32_t halves, uint32_t from_step) {
    const int64_t index = folded_workgroup() * blockDim.x + threadIdx.x;
    if (index >= elements) return;
    int64_t position = 0;
    int64_t rest = index;
    for (uint32_t axis = 0; axis < axes; ++axis) {
        position += rest % table[2 * axis] * table[2 * axis + 1];
        rest /= table[2 * axis];
    }
    uint16_t* const to = placed + position * halves;
    evict_normally(to);
    for (uint32_t i = 0; i < halves; ++i) to[i] = from[index * from_step + i];
}
