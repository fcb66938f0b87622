// Layer norm + swish with one workgroup a row. The row is read three times, mostly from the cache,
// and partial sums meet in shared memory. Bandwidth bounds it. BLOCK is a power of two.
StructuredBuffer<T> x;
StructuredBuffer<float> gamma;
StructuredBuffer<float> beta;
RWStructuredBuffer<T> y;
RWStructuredBuffer<float> mean;
RWStructuredBuffer<float> rstd;

groupshared float partial[BLOCK];

float workgroupSum(float value, uint thread) {
    GroupMemoryBarrierWithGroupSync();
    partial[thread] = value;
    for (uint step = BLOCK / 2; step > 0; step /= 2) {
        GroupMemoryBarrierWithGroupSync();
        if (thread < step) partial[thread] += partial[thread + step];
    }
    GroupMemoryBarrierWithGroupSync();
    return partial[0];
}

[numthreads(BLOCK, 1, 1)]
void main(uniform uint rows, uniform uint cols, uniform float eps,
          uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const uint row = group.y * 65535 + group.x;
    if (row >= rows) return;

    float sum = 0;
    for (uint i = thread; i < cols; i += BLOCK) sum += float(x[row * cols + i]);
    const float centre = workgroupSum(sum, thread) / cols;

    float squares = 0;
    for (uint i = thread; i < cols; i += BLOCK) {
        const float deviation = float(x[row * cols + i]) - centre;
        squares += deviation * deviation;
    }
    const float scale = rsqrt(workgroupSum(squares, thread) / cols + eps);

    for (uint i = thread; i < cols; i += BLOCK) {
        const float u = gamma[i] * (float(x[row * cols + i]) - centre) * scale + beta[i];
        y[row * cols + i] = T(u / (1 + exp(-u)));
    }
    if (thread == 0) {
        mean[row] = centre;
        rstd[row] = scale;
    }
}
