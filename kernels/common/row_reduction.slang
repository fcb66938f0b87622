// The skeleton of a kernel that reduces each row, and then maps the row with the result. A team of `lanes`
// threads holds `rows` rows in registers, `depth` vectors for each thread and row, so the input is read once.
// Shared memory holds only each subgroup's summary. A longer row is cut into `chunks` for a split reduction.
// row_reduction.hiph has a worked layout.
module row_reduction;

__exported import kernels.common.reduction_tile;

[vk::constant_id(5)] public const int rowLength = 1;
[vk::constant_id(6)] public const int lanes = 32;
[vk::constant_id(7)] public const int rows = 1;

static const int subgroups = threads / subgroupSize;

groupshared float3 subgroupSummaries[2 * rows * subgroups];

/// The lanes of a team that share a subgroup.
public int nearLanes() {
    return min(lanes, subgroupSize);
}

/// What a thread holds of a tile.
public struct RowPlace {
    public int thread, lane, chunk, firstColumn, columnStep;
    public uint firstRow;
    public HiddenZero hidden;

    public __init(uint tile, uint3 workgroup, int perVector) {
        thread = threadInWorkgroup(subgroupSize);
        lane = int(uint(thread) % uint(lanes));
        chunk = int(tile % uint(chunks));
        columnStep = lanes * perVector;
        firstColumn = chunk * depth * columnStep + lane * perVector;
        firstRow = (tile / uint(chunks) * (threads / lanes) + uint(thread) / uint(lanes)) * rows;
        hidden = HiddenZero(workgroup);
    }

    public bool isFull() { return chunks * depth * columnStep == rowLength; }
    public int column(int d) { return firstColumn + d * columnStep; }
    public bool owns(int d) { return isFull() || column(d) < rowLength; }
    public int64_t offset(uint row, int d) { return int64_t(row) * rowLength + firstColumn + d * columnStep; }
}

/// Merges the summaries of all the subgroups that hold a row. A loop that calls it takes turns with two
/// buffers, and so needs no second barrier.
[ForceInline] public void mergeTeam<S : ILaneSummary>(inout S summaries[rows], RowPlace place, int buffer = 0) {
    if (lanes <= subgroupSize) return;
    const int teamSubgroups = lanes / subgroupSize;
    const int mergeLanes = min(teamSubgroups, subgroupSize);
    if (place.thread % subgroupSize == 0) {
        [unroll] for (int row = 0; row < rows; ++row)
            subgroupSummaries[(buffer * rows + row) * subgroups + place.thread / subgroupSize] = summaries[row].values();
    }
    GroupMemoryBarrierWithGroupSync();
    [unroll] for (int row = 0; row < rows; ++row) {
        const int first =
            (buffer * rows + row) * subgroups + (place.thread - place.lane) / subgroupSize + place.lane % mergeLanes;
        S own = S.of(subgroupSummaries[first]);
        for (int more = mergeLanes; more < teamSubgroups; more += mergeLanes)
            own.add(S.of(subgroupSummaries[first + more]));
        summaries[row] = own.laneMerged(mergeLanes);
    }
}

public interface IRowOperation {
    public associatedtype Operands;
    public associatedtype Summary : ILaneSummary;
    public associatedtype Result;
    public associatedtype Columns;

    /// One vector's operands, or zeros if it lies past the row's end.
    public Operands load(int64_t offset, bool exists);
    /// Of what this subgroup holds of the row.
    public Summary summarise(Operands held[depth], RowPlace place, uint row);
    /// In a split reduction the first pass leaves a chunk's summary, and the second gets the whole row's.
    public void keep(Summary summary, uint row, int chunk);
    public Summary recall(uint row, RowPlace place);
    /// `isFirst` holds in one thread for each row.
    public Result conclude(Summary summary, uint row, bool isFirst);
    /// What one vector of each of a team's rows has in common.
    public Columns columns(uint row, int column);
    public void write(int64_t offset, Operands operands, Result result, Columns columns, HiddenZero hidden);
}

/// Runs one tile of an operation whose tensors have elements of T.
[ForceInline] public void reduceRows<T : IElement, Operation : IRowOperation>(Operation operation, uint tiles,
                                                                              uint totalRows, uint3 workgroup) {
    if (foldedWorkgroup(workgroup) >= tiles) return;
    const RowPlace place = RowPlace(tileOf(workgroup, tiles), workgroup, T.perVector);

    // A team past the last row repeats it, since every thread must reach the shuffles and barriers.
    Operation.Operands held[rows][depth];
    [unroll] for (int row = 0; row < rows; ++row) {
        [unroll] for (int d = 0; d < depth; ++d)
            held[row][d] = operation.load(place.offset(min(place.firstRow + row, totalRows - 1), d), place.owns(d));
    }

    Operation.Summary summaries[rows];
    [unroll] for (int row = 0; row < rows; ++row) {
        const uint number = min(place.firstRow + row, totalRows - 1);
        summaries[row] =
            phase() == Phase.apply ? operation.recall(number, place) : operation.summarise(held[row], place, number);
    }
    if (phase() != Phase.apply) mergeTeam(summaries, place);

    Operation.Result results[rows];
    [unroll] for (int row = 0; row < rows; ++row) {
        const uint number = place.firstRow + row;
        const bool leads = place.lane == 0 && number < totalRows;
        if (phase() != Phase.measure) {
            results[row] = operation.conclude(summaries[row], number, leads && place.chunk == 0);
        } else if (leads) {
            operation.keep(summaries[row], number, place.chunk);
        }
    }
    if (phase() == Phase.measure) return;

    // A driver may refuse to unroll so long a loop, and then keeps `held` in memory. So it is cut in halves.
    [ForceUnroll] for (int part = 0; part < 2; ++part) {
        [unroll] for (int d = part * depth / 2; d < (part + 1) * depth / 2; ++d) {
            if (place.column(d) >= place.hidden.unforeseen(rowLength)) continue;
            const Operation.Columns columns = operation.columns(min(place.firstRow, totalRows - 1), place.column(d));
            [unroll] for (int row = 0; row < rows; ++row) {
                if (place.firstRow + row >= totalRows) continue;
                operation.write(place.offset(place.firstRow + row, d), held[row][d], results[row], columns, place.hidden);
            }
        }
    }
}
