// The last launch of every training kernel: adds up the slices of partial sums, and applies the loss scale.
// A workgroup takes 16 neighbouring sums, with 16 threads to each. The latency of its loads bounds it.
import kernels.common.grid;

static const int side = 16;

groupshared float parts[side][side];

[shader("compute")]
[numthreads(side * side, 1, 1)]
void main(uniform float* sums, uniform float* dw, uniform float* db, uniform float* loss,
          uniform int64_t weights, uniform int64_t units, uniform uint slices, uniform uint hasBias,
          uniform float scale, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t count = weights + units + 1;
    const int64_t at = foldedWorkgroup(group) * side + thread % side;
    float sum = 0;
    if (at < count) {
        for (uint slice = thread / side; slice < slices; slice += side) sum += sums[slice * count + at];
    }
    parts[thread / side][thread % side] = sum;
    GroupMemoryBarrierWithGroupSync();
    if (thread >= side || at >= count) return;
    [ForceUnroll] for (int part = 1; part < side; ++part) sum += parts[part][thread];
    if (at < weights) {
        dw[at] = 2 * scale * sum;
    } else if (at == count - 1) {
        *loss = scale * sum;
    } else if (hasBias != 0) {
        db[at - weights] = 2 * scale * sum;
    }
}
