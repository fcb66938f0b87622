// The device's side of scatter.cpp. A thread moves one element, which is `halves` words of 16 bits.
import kernels.common.grid;

static const int threads = 256;

[shader("compute")] [numthreads(threads, 1, 1)]
void main(uniform uint16_t* from, uniform uint16_t* placed, uniform int64_t* table, uniform int64_t elements,
          uniform uint axes, uniform uint halves, uniform uint fromStep, uint3 group : SV_GroupID,
          uint thread : SV_GroupIndex) {
    const int64_t index = foldedWorkgroup(group) * threads + thread;
    if (index >= elements) return;
    int64_t position = 0;
    int64_t rest = index;
    for (uint axis = 0; axis < axes; ++axis) {
        const int64_t slower = rest / table[2 * axis];
        position += (rest - slower * table[2 * axis]) * table[2 * axis + 1];
        rest = slower;
    }
    for (uint i = 0; i < halves; ++i) placed[position * halves + i] = from[index * fromStep + i];
}
