// A case's sizes, a workgroup's share of it, and where results go.
module sizes;

__exported import kernels.common.element;

/// The maximum of a row that has met no key. Unlike −∞, it can be subtracted from itself.
public static const float lowest = -3e38;

/// Rows are numbered as in `q`. With more than one split, `partials` holds each one's `o`, and then each one's `lse`.
public struct Sizes {
    public int batch;
    public int kvHeads;
    public int group;
    public int queries;
    public int keys;
    public int dim;
    public int diagonal;
    public int splits;
    public int splitKeys;
    public float scale;

    public int heads() { return kvHeads * group; }
    public int64_t rows() { return int64_t(batch) * queries * heads(); }
    public int admitted(int query) { return clamp(query + diagonal + 1, 0, keys); }

    public int64_t partialRow(int split, int64_t row) { return (split * rows() + row) * dim; }
    public int64_t partialLse(int split, int64_t row) { return partialRow(splits, 0) + split * rows() + row; }

    public int64_t lseOf(int64_t row) {
        const int64_t token = row / heads();
        return (token / queries * heads() + row % heads()) * queries + token % queries;
    }

    /// `total` is the sum of the weights, of which the one at `maximum` is 1.
    public void storeLse(float* lse, float* partials, int split, int64_t row, float maximum, float total) {
        if (splits > 1) {
            partials[partialLse(split, row)] = total > 0 ? maximum + log(total) : lowest;
        } else {
            lse[lseOf(row)] = total > 0 ? maximum + log(total) : asfloat(0xff800000);
        }
    }
}

/// A tile of the rows of one key head, where a query's heads are neighbours, and one split of its keys.
public struct Share {
    Sizes sizes;
    int64_t sequence;
    int kvHead;
    int firstRow;
    public int rows;
    public int split;
    public int firstKey;
    public int endKey;

    /// The last rows come first, since under a mask they take longest.
    public __init(Sizes sizes, int64_t number, int tileRows) {
        const int allRows = sizes.queries * sizes.group;
        const int tiles = (allRows + tileRows - 1) / tileRows;
        const int64_t keyHead = number / tiles / sizes.splits;
        this.sizes = sizes;
        sequence = keyHead / sizes.kvHeads;
        kvHead = int(keyHead % sizes.kvHeads);
        firstRow = (tiles - 1 - int(number % tiles)) * tileRows;
        rows = min(tileRows, allRows - firstRow);
        split = int(number / tiles % sizes.splits);
        firstKey = split * sizes.splitKeys;
        endKey = min(firstKey + sizes.splitKeys, sizes.admitted((firstRow + rows - 1) / sizes.group));
    }

    public bool exists() { return sequence < sizes.batch; }
    public int admitted(int row) { return sizes.admitted((firstRow + row) / sizes.group); }

    /// The number in `q` of a row of the tile.
    public int64_t rowAt(int row) {
        const int own = firstRow + row;
        return (sequence * sizes.queries + own / sizes.group) * sizes.heads() + kvHead * sizes.group + own % sizes.group;
    }

    public int64_t keyStart(int key) { return ((sequence * sizes.keys + key) * sizes.kvHeads + kvHead) * sizes.dim; }
}
