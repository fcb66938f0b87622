// Normalisation where each group is a row of consecutive elements, on the row skeleton. A subgroup takes the
// mean and then the squared deviations of what it holds, and these moments are merged. A team's rows share their
// loads of gamma and beta. Memory bandwidth bounds it.
import kernels.common.row_reduction;
import kernels.norm.vulkan.common;

[vk::constant_id(8)] const uint formBits = 0;
[vk::constant_id(9)] const int groups = 1;
[vk::constant_id(10)] const int groupChannels = 1;
[vk::constant_id(11)] const int channelRun = 1;  // How many consecutive elements share a channel.

int channelOf(int column) {
    const int channel = column / channelRun;
    return groupChannels * channelRun == rowLength ? channel : int(uint(channel) % uint(groupChannels));
}

struct Normalise<T : IElement> : IRowOperation {
    typealias Operands = uint4;
    typealias Summary = Moments;
    typealias Result = float2;  // The normalised x is x * rstd + shift.
    typealias Columns = AffineVector;

    Form form;
    Tensors<T> tensors;
    Moments* partials;
    float eps;

    [ForceInline] uint4 load(int64_t offset, bool exists) { return exists ? loadBits(tensors.x + offset) : uint4(0); }

    [ForceInline] Moments summarise(uint4 held[depth], RowPlace place, uint row) {
        const int ownVectors = clamp((rowLength - place.firstColumn + place.columnStep - 1) / place.columnStep, 0, depth);
        const float count = place.isFull() ? float(nearLanes() * depth * T.perVector)
                                           : laneSum(float(ownVectors * T.perVector), nearLanes());
        float mean = 0;
        if (form.isCentred()) {
            [unroll] for (int d = 0; d < depth; ++d) {
                [ForceUnroll] for (int i = 0; i < T.perVector; ++i) mean += T.unpack(held[d], i);
            }
            mean = laneSum(mean, nearLanes()) / max(count, 1);
        }
        float squares = 0;
        [unroll] for (int d = 0; d < depth; ++d) {
            if (!place.owns(d)) continue;
            const uint4 bits = place.hidden.afresh<T>(held[d], mean);
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
                const float deviation = T.unpack(bits, i) - mean;
                squares += deviation * deviation;
            }
        }
        return {count, mean, laneSum(squares, nearLanes())};
    }

    void keep(Moments moments, uint row, int chunk) { partials[row * chunks + chunk] = moments; }
    Moments recall(uint row, RowPlace place) { return partials[row * chunks]; }

    float2 conclude(Moments moments, uint row, bool isFirst) {
        const float rstd = moments.rstd(eps);
        if (isFirst && phase() == Phase.whole) {
            if (form.isCentred()) tensors.mean[row] = moments.mean;
            tensors.rstd[row] = rstd;
        }
        return float2(rstd, -moments.mean * rstd);
    }

    [ForceInline] AffineVector columns(uint row, int column) {
        const int64_t firstChannel = int64_t(row % uint(groups)) * groupChannels;
        AffineVector own = {};
        if (channelRun == 1 && groupChannels % T.perVector == 0) {
            own = tensors.affine.vectorAt(form, firstChannel + channelOf(column));
        } else {
            float2 affine = float2(0);
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
                if (i == 0 || channelRun % T.perVector != 0)
                    affine = tensors.affine.at(form, firstChannel + channelOf(column + i));
                own.gamma[i] = affine.x;
                own.beta[i] = affine.y;
            }
        }
        return own;
    }

    [ForceInline] void write(int64_t offset, uint4 held, float2 row, AffineVector own, HiddenZero hidden) {
        const uint4 bits = hidden.afresh<T>(held, row.x);
        float y[maxPerVector] = {};
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i)
            y[i] = activate(form, (T.unpack(bits, i) * row.x + row.y) * own.gamma[i] + own.beta[i]);
        storeVector(tensors.y + offset, y);
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Tensors<T> tensors, uniform Moments* partials, uniform uint tiles,
                        uniform uint totalRows, uniform float eps, uint3 workgroup : SV_GroupID) {
    const Normalise<T> operation = {{formBits}, tensors, partials, eps};
    reduceRows<T, Normalise<T>>(operation, tiles, totalRows, workgroup);
}
