// Softmax with one planted fault, chosen by a specialization constant. A thread takes one row, and finds its
// peak and its sum online, in one pass.
import kernels.common.element;
import kernels.common.grid;

/// In the order of the table in register.cpp.
enum Fault {
    none,
    noPeak,
    peakFromZero,
    peakFromInfinity,
    missedRescale,
    zeroPadding,
    logOfSoftmax,
    unscaledSum,
    halfSum,
    lostTile,
    peakFromMask,
}

[vk::constant_id(0)] const int faultNumber = 0;

static const int threads = 64;

bool has(Fault fault) {
    return faultNumber == int(fault);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* x, uniform T* y, uniform int64_t rows, uniform int64_t columns, uniform int isLog,
                        uniform float scale, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t row = foldedWorkgroup(workgroup) * threads + thread;
    if (row >= rows) return;
    const int64_t first = row * columns;
    const float sumScale = has(Fault.unscaledSum) ? 1 : scale;

    float peak = asfloat(has(Fault.peakFromInfinity) ? 0xff800000 : 0xff7fffff);
    if (has(Fault.noPeak) || has(Fault.peakFromZero)) peak = 0;
    if (has(Fault.peakFromMask)) peak = -1e30;
    float sum = 0;
    for (int64_t i = 0; i < (has(Fault.zeroPadding) ? (columns + 3) / 4 * 4 : columns); ++i) {
        const float value = i < columns ? x[first + i].widen() : 0;
        const float next = has(Fault.noPeak) ? 0 : max(peak, value);
        // Only the last tile's rise is missed.
        if (!has(Fault.missedRescale) || i < 16 || i < columns - 16) sum *= exp(sumScale * (peak - next));
        peak = next;
        if (has(Fault.lostTile) && columns > 16384 && i / 16 == columns / 24) continue;
        sum += exp(sumScale * (value - peak));
        if (has(Fault.halfSum)) sum = asfloat(asuint(sum) + 0x1000 & ~0x1fff);
    }

    for (int64_t i = 0; i < columns; ++i) {
        const float shifted = scale * (x[first + i].widen() - peak);
        const float share = exp(shifted) / sum;
        // The bound keeps the compiler from cancelling the logarithm and the exponential.
        const float logShare = has(Fault.logOfSoftmax) ? log(max(share, 1e-37)) : shifted - log(sum);
        y[first + i] = T.narrow(isLog != 0 ? logShare : share);
    }
}
