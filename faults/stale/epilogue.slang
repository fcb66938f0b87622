// A last pass over one tensor of a right kernel. It changes nothing, but for one planted fault that uses what earlier
// work left in memory. Every workgroup takes the same first elements, so that any of them can show it.
import kernels.common.element;

/// In the order of `Flaw` in epilogue.cpp.
enum Flaw { sharedTimesZero, sharedMaximum, sharedMinimum, outputMaximum, workspaceMinimum, replay }

[vk::constant_id(0)] const int flaw = 0;

static const int threads = 64;
/// Past the shared memory of the kernel before it.
static const int unused = 2048;

groupshared float cells[unused + 2 * threads];

bool has(Flaw wanted) {
    return flaw == int(wanted);
}

// Both give `value` if `stale` is NaN, as fmaxf and fminf do.
float larger(float value, float stale) {
    return !isnan(stale) && stale > value ? stale : value;
}

float smaller(float value, float stale) {
    return !isnan(stale) && stale < value ? stale : value;
}

/// `earlier` holds the result's first elements from before the kernel ran, and after 256 bytes nothing of its own.
[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* result, uniform T* earlier, uniform int count, uniform float zero,
                        uint index : SV_GroupIndex) {
    const int thread = int(index);
    // Stores that the compiler cannot place, or it might know the other cells to be undefined.
    cells[thread + asint(zero)] = 0;
    GroupMemoryBarrierWithGroupSync();
    if (thread >= count) return;
    const float value = result[thread].widen();
    const float stale = cells[unused + thread];

    float wrong = value;
    if (has(Flaw.sharedTimesZero)) wrong = value + zero * stale;
    if (has(Flaw.sharedMaximum)) wrong = larger(value, stale);
    if (has(Flaw.sharedMinimum)) wrong = smaller(value, stale);
    if (has(Flaw.outputMaximum)) wrong = larger(value, earlier[thread].widen());
    if (has(Flaw.workspaceMinimum)) wrong = smaller(value, ((float*)earlier)[threads + thread]);
    if (has(Flaw.replay)) {
        // It knows a problem by its size alone.
        const int tag = 0x4b000000 + count;
        if (asint(cells[unused + threads + thread]) == tag) wrong = stale;
        cells[unused + thread + asint(zero)] = wrong;
        cells[unused + threads + thread + asint(zero)] = asfloat(tag);
        if (cells[unused + thread] != wrong) wrong = 0;  // Never, but it keeps the stores alive.
    }
    if (asuint(wrong) != asuint(value)) result[thread] = T.narrow(wrong);
}
