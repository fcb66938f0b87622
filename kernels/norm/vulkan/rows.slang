// Normalisation + swish where each group is a row of consecutive elements. A team of `lanes` threads holds
// `rows` rows in registers, `depth` vectors of 16 bytes for each thread and row, so x is read once and the
// rows share their loads of gamma and beta. Shared memory holds only each subgroup's moments. A longer row is
// cut into `chunks` for a split reduction. Memory bandwidth bounds it.
import kernels.common.element;
import kernels.common.grid;
import kernels.norm.vulkan.common;

[vk::constant_id(0)] const int phaseNumber = 0;
[vk::constant_id(1)] const int subgroupSize = 32;
[vk::constant_id(2)] const int threads = 128;
[vk::constant_id(3)] const int depth = 1;
[vk::constant_id(4)] const int chunks = 1;
[vk::constant_id(5)] const int groups = 1;
[vk::constant_id(6)] const int groupChannels = 1;
[vk::constant_id(7)] const int rowLength = 1;
[vk::constant_id(8)] const int channelRun = 1;  // How many consecutive elements share a channel.
[vk::constant_id(9)] const int lanes = 32;
[vk::constant_id(10)] const int rows = 1;

static const int subgroups = threads / subgroupSize;

groupshared Moments subgroupMoments[rows * subgroups];

int channelOf(int column) {
    const int channel = column / channelRun;
    return groupChannels * channelRun == rowLength ? channel : int(uint(channel) % uint(groupChannels));
}

/// Gamma or beta for the vector that starts at `column`.
[ForceInline] float[maxPerVector] loadAffine<T : IElement>(float* values, int column) {
    float loaded[maxPerVector] = {};
    if (channelRun == 1 && groupChannels % T.perVector == 0) {
        [ForceUnroll] for (int i = 0; i < T.perVector; i += 4) {
            const float4 four = loadFour(values + channelOf(column) + i);
            [ForceUnroll] for (int j = 0; j < 4; ++j) loaded[i + j] = four[j];
        }
    } else if (channelRun % T.perVector == 0) {
        const float value = values[channelOf(column)];
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) loaded[i] = value;
    } else {
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) loaded[i] = values[channelOf(column + i)];
    }
    return loaded;
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Tensors<T> tensors, uniform Moments* partials, uniform uint tiles,
                        uniform uint totalRows, uniform float eps, uint3 workgroup : SV_GroupID) {
    const Phase phase = Phase(phaseNumber);
    uint tile = uint(foldedWorkgroup(workgroup));
    if (tile >= tiles) return;
    // The second pass starts with what the first left in the cache.
    if (phase == Phase.apply) tile = tiles - 1 - tile;
    const int thread = threadInWorkgroup(subgroupSize);
    const int lane = int(uint(thread) % uint(lanes));
    const int chunk = int(tile % uint(chunks));
    const uint firstRow = (tile / uint(chunks) * (threads / lanes) + uint(thread) / uint(lanes)) * rows;
    const int columnStep = lanes * T.perVector;
    const int firstColumn = chunk * depth * columnStep + lane * T.perVector;
    const bool isFull = chunks * depth * columnStep == rowLength;

    uint4 held[rows * depth];
    [unroll] for (int row = 0; row < rows; ++row) {
        T* x = tensors.x + int64_t(min(firstRow + row, totalRows - 1)) * rowLength + firstColumn;
        [unroll] for (int d = 0; d < depth; ++d) {
            held[row * depth + d] = uint4(0);
            if (isFull || firstColumn + d * columnStep < rowLength)
                held[row * depth + d] = loadBits(x + d * columnStep);
        }
    }

    float mean[rows];
    float rstd[rows];
    if (phase == Phase.apply) {
        mean[0] = tensors.mean[firstRow];
        rstd[0] = tensors.rstd[firstRow];
    } else {
        const int nearLanes = min(lanes, subgroupSize);
        const int ownVectors = clamp((rowLength - firstColumn + columnStep - 1) / columnStep, 0, depth);
        const float count = isFull ? float(nearLanes * depth * T.perVector)
                                   : laneSum(float(ownVectors * T.perVector), nearLanes);
        Moments moments[rows];
        [unroll] for (int row = 0; row < rows; ++row) {
            float sum = 0;
            [unroll] for (int d = 0; d < depth; ++d) {
                [ForceUnroll] for (int i = 0; i < T.perVector; ++i) sum += T.unpack(held[row * depth + d], i);
            }
            const float centre = laneSum(sum, nearLanes) / max(count, 1);
            float squares = 0;
            [unroll] for (int d = 0; d < depth; ++d) {
                if (!isFull && d >= ownVectors) continue;
                const uint4 bits = afresh<T>(held[row * depth + d], workgroup, centre);
                [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
                    const float deviation = T.unpack(bits, i) - centre;
                    squares += deviation * deviation;
                }
            }
            moments[row] = {count, centre, laneSum(squares, nearLanes)};
        }

        if (lanes > subgroupSize) {
            const int teamSubgroups = lanes / subgroupSize;
            const int mergeLanes = min(teamSubgroups, subgroupSize);
            if (thread % subgroupSize == 0) {
                [unroll] for (int row = 0; row < rows; ++row)
                    subgroupMoments[row * subgroups + thread / subgroupSize] = moments[row];
            }
            GroupMemoryBarrierWithGroupSync();
            [unroll] for (int row = 0; row < rows; ++row) {
                const int first = row * subgroups + (thread - lane) / subgroupSize + lane % mergeLanes;
                Moments own = subgroupMoments[first];
                for (int more = mergeLanes; more < teamSubgroups; more += mergeLanes)
                    own.add(subgroupMoments[first + more]);
                moments[row] = laneMerge(own, mergeLanes);
            }
        }
        if (phase == Phase.measure) {
            if (lane == 0) partials[tile] = moments[0];
            return;
        }
        [unroll] for (int row = 0; row < rows; ++row) {
            mean[row] = moments[row].mean;
            rstd[row] = moments[row].rstd(eps);
            if (lane == 0 && firstRow + row < totalRows) {
                tensors.mean[firstRow + row] = mean[row];
                tensors.rstd[firstRow + row] = rstd[row];
            }
        }
    }

    const int64_t firstChannel = int64_t(firstRow % uint(groups)) * groupChannels;
    [unroll] for (int d = 0; d < depth; ++d) {
        const int column = firstColumn + d * columnStep;
        if (column >= unforeseen(rowLength, workgroup)) continue;
        const float gamma[maxPerVector] = loadAffine<T>(tensors.gamma + firstChannel, column);
        const float beta[maxPerVector] = loadAffine<T>(tensors.beta + firstChannel, column);
        [unroll] for (int row = 0; row < rows; ++row) {
            if (firstRow + row >= totalRows) continue;
            const float shift = -mean[row] * rstd[row];
            const uint4 bits = afresh<T>(held[row * depth + d], workgroup, rstd[row]);
            float y[maxPerVector] = {};
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i)
                y[i] = swish((T.unpack(bits, i) * rstd[row] + shift) * gamma[i] + beta[i]);
            storeVector(tensors.y + int64_t(firstRow + row) * rowLength + column, y);
        }
    }
}
