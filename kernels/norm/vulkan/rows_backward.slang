// The backward pass of layer and RMS norm, on the row skeleton's tiling. The workgroups stay, and take tile
// after tile of rows, so each thread keeps to its columns: gamma, beta and its share of dgamma and dbeta live in
// registers. So does the next tile, which is loaded while this one is worked on. Memory bandwidth bounds it.
import kernels.common.row_reduction;
import kernels.norm.vulkan.backward;

[vk::constant_id(8)] const uint formBits = 0;

/// What lies outside the tensors is zeros, and adds nothing to any sum.
struct Tile {
    uint4 dy[rows * depth];
    uint4 x[rows * depth];
    Saved saved[rows];

    [ForceInline] [mutating] void load<T : IElement>(Inputs<T> inputs, RowPlace place, uint firstRow, uint totalRows) {
        [unroll] for (int row = 0; row < rows; ++row) {
            const bool exists = firstRow + row < totalRows;
            saved[row] = {};
            if (exists) saved[row] = inputs.saved({formBits}, firstRow + row);
            [unroll] for (int d = 0; d < depth; ++d) {
                dy[row * depth + d] = uint4(0);
                x[row * depth + d] = uint4(0);
                if (!exists || !place.owns(d)) continue;
                dy[row * depth + d] = loadBits(inputs.dy + place.offset(firstRow + row, d));
                x[row * depth + d] = loadBits(inputs.x + place.offset(firstRow + row, d));
            }
        }
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Inputs<T> inputs, uniform T* dx, uniform Partials partials, uniform uint workgroups,
                        uniform uint totalRows, uint3 workgroup : SV_GroupID) {
    if (foldedWorkgroup(workgroup) >= workgroups) return;
    const Form form = {formBits};
    const RowPlace place = RowPlace(uint(foldedWorkgroup(workgroup)), workgroup, T.perVector);
    const uint rowStep = workgroups / uint(chunks) * (threads / lanes) * rows;
    Tile next;
    next.load(inputs, place, place.firstRow, totalRows);

    AffineVector affine[depth];
    Sums channelSums[depth][maxPerVector];
    [unroll] for (int d = 0; d < depth; ++d) {
        affine[d] = inputs.affine.vectorAt(form, place.owns(d) ? place.column(d) : 0);
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) channelSums[d][i] = {};
    }

    // Every team takes as many turns, since all must reach the barriers.
    const uint turns = (totalRows + rowStep - 1) / rowStep;
    [loop] for (uint turn = 0; turn < turns; ++turn) {
        const uint firstRow = place.firstRow + turn * rowStep;
        Tile tile = next;
        next.load(inputs, place, firstRow + rowStep, totalRows);

        float g[rows * depth][maxPerVector];
        Sums sums[rows];
        [unroll] for (int row = 0; row < rows; ++row) {
            Sums own = {};
            [unroll] for (int d = 0; d < depth; ++d) {
                const int at = row * depth + d;
                [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
                    const float normal = tile.saved[row].normal(T.unpack(tile.x[at], i));
                    const float term =
                        throughActivation(form, T.unpack(tile.dy[at], i), normal, affine[d].gamma[i], affine[d].beta[i]);
                    channelSums[d][i].addTerm(term, normal);
                    g[at][i] = term * affine[d].gamma[i];
                    own.addTerm(g[at][i], normal);
                }
            }
            if (!form.isCentred()) own.plain = 0;
            sums[row] = phase() == Phase.apply ? partials.groupSums[min(firstRow + row, totalRows - 1)]
                                               : own.laneMerged(nearLanes());
        }
        if (phase() != Phase.apply) mergeTeam(sums, place, int(turn % 2));

        [unroll] for (int row = 0; row < rows; ++row) {
            if (firstRow + row >= totalRows) continue;
            if (phase() == Phase.measure) {
                if (place.lane == 0) partials.groups[int64_t(firstRow + row) * chunks + place.chunk] = sums[row];
                continue;
            }
            const Saved saved = tile.saved[row];
            const Sums means = sums[row].times(1 / float(rowLength));
            [unroll] for (int d = 0; d < depth; ++d) {
                if (!place.owns(d)) continue;
                const uint4 bits = place.hidden.afresh<T>(tile.x[row * depth + d], means.weighted);
                float values[maxPerVector] = {};
                [ForceUnroll] for (int i = 0; i < T.perVector; ++i)
                    values[i] = saved.dx(form, g[row * depth + d][i], saved.normal(T.unpack(bits, i)), means);
                storeVector(dx + place.offset(firstRow + row, d), values);
            }
        }
    }

    if (phase() == Phase.apply || !form.hasGamma()) return;
    [unroll] for (int d = 0; d < depth; ++d) {
        if (!place.owns(d)) continue;
        [ForceUnroll] for (int i = 0; i < T.perVector; i += 2) {
            const Sums even = channelSums[d][i];
            const Sums odd = channelSums[d][i + 1];
            const float2 plain = form.writesDbeta() ? float2(even.plain, odd.plain) : float2(0);
            storeBits(partials.channels + place.offset(place.firstRow / uint(rows), d) + i,
                      asuint(float4(even.weighted, plain.x, odd.weighted, plain.y)));
        }
    }
}
