// Softmax on the row skeleton. A subgroup takes the peak and then the sum of what it holds, and these are merged.
// Each exponential is computed twice, to keep the registers for x. Memory bandwidth bounds it.
import kernels.common.row_reduction;
import kernels.softmax.vulkan.exp_sum;

[vk::constant_id(8)] const int isLog = 0;

struct Nothing {}

struct Softmax<T : IElement> : IRowOperation {
    typealias Operands = uint4;
    typealias Summary = ExpSum;
    typealias Result = Normaliser;
    typealias Columns = Nothing;

    T* x;
    T* y;
    ExpSum* partials;
    float scale;

    [ForceInline] uint4 load(int64_t offset, bool exists) { return exists ? loadBits(x + offset) : uint4(0); }

    [ForceInline] ExpSum summarise(uint4 held[depth], RowPlace place, uint row) {
        ExpSum own = ExpSum.empty(scale);
        [unroll] for (int d = 0; d < depth; ++d) {
            if (!place.owns(d)) continue;
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) own.peak = max(own.peak, T.unpack(held[d], i));
        }
        own.peak = laneMax(own.peak, nearLanes());
        [unroll] for (int d = 0; d < depth; ++d) {
            if (!place.owns(d)) continue;
            const uint4 bits = place.hidden.afresh<T>(held[d], own.peak);
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) own.sum += own.term(T.unpack(bits, i));
        }
        own.sum = laneSum(own.sum, nearLanes());
        return own;
    }

    void keep(ExpSum own, uint row, int chunk) { partials[row * chunks + chunk] = own; }

    /// The chunks are few, so each subgroup merges them for itself.
    ExpSum recall(uint row, RowPlace place) {
        ExpSum own = ExpSum.empty(scale);
        for (int chunk = place.lane % nearLanes(); chunk < chunks; chunk += nearLanes())
            own.add(partials[row * chunks + chunk]);
        return own.laneMerged(nearLanes());
    }

    Normaliser conclude(ExpSum whole, uint row, bool isFirst) { return Normaliser.of(whole, scale); }
    Nothing columns(uint row, int column) { return {}; }

    [ForceInline] void write(int64_t offset, uint4 held, Normaliser row, Nothing columns, HiddenZero hidden) {
        const uint4 bits = hidden.afresh<T>(held, row.inverseSum);
        float values[maxPerVector] = {};
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) values[i] = row.output(T.unpack(bits, i), isLog != 0);
        storeVector(y + offset, values);
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* x, uniform T* y, uniform ExpSum* partials, uniform uint tiles, uniform uint totalRows,
                        uniform float scale, uint3 workgroup : SV_GroupID) {
    const Softmax<T> operation = {x, y, partials, scale};
    reduceRows<T, Softmax<T>>(operation, tiles, totalRows, workgroup);
}
