// The backward pass of group norm with channels first, as a split reduction on the row skeleton. A row is one
// channel of one sample. Its sums are a share of dgamma and dbeta and, times gamma, of its group's sums. Memory
// bandwidth bounds it, and it reads x and dy twice.
import kernels.common.row_reduction;
import kernels.norm.vulkan.backward;

[vk::constant_id(8)] const uint formBits = 0;
[vk::constant_id(9)] const int groups = 1;
[vk::constant_id(10)] const int groupChannels = 1;

static const int channels = groups * groupChannels;

struct Vectors {
    uint4 dy, x;
}

struct Plane {
    Saved saved;
    float gamma, beta;
}

struct Planes<T : IElement> : IRowOperation {
    typealias Operands = Vectors;
    typealias Summary = Sums;
    typealias Result = Sums;
    typealias Columns = Plane;

    Form form;
    Inputs<T> inputs;
    T* dx;
    Partials partials;

    [ForceInline] Vectors load(int64_t offset, bool exists) {
        Vectors own = {uint4(0), uint4(0)};
        if (exists) own = {loadBits(inputs.dy + offset), loadBits(inputs.x + offset)};
        return own;
    }

    Plane columns(uint row, int column) {
        const float2 affine = inputs.affine.at(form, row % uint(channels));
        return {inputs.saved(form, row / uint(groupChannels)), affine.x, affine.y};
    }

    [ForceInline] Sums summarise(Vectors held[depth], RowPlace place, uint row) {
        const Plane plane = columns(row, 0);
        Sums sums = {};
        [unroll] for (int d = 0; d < depth; ++d) {
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
                const float normal = plane.saved.normal(T.unpack(held[d].x, i));
                sums.addTerm(throughActivation(form, T.unpack(held[d].dy, i), normal, plane.gamma, plane.beta), normal);
            }
        }
        return sums.laneMerged(nearLanes());
    }

    void keep(Sums sums, uint row, int chunk) {
        if (form.hasGamma())
            partials.channels[(int64_t(row / uint(channels)) * chunks + chunk) * channels + row % uint(channels)] = sums;
        partials.groups[int64_t(row) * chunks + chunk] = sums.times(columns(row, 0).gamma);
    }

    Sums recall(uint row, RowPlace place) { return partials.groupSums[row / uint(groupChannels)]; }
    Sums conclude(Sums sums, uint row, bool isFirst) { return sums.times(1 / (float(rowLength) * float(groupChannels))); }

    [ForceInline] void write(int64_t offset, Vectors own, Sums means, Plane plane, HiddenZero hidden) {
        float values[maxPerVector] = {};
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
            const float normal = plane.saved.normal(T.unpack(own.x, i));
            const float d = throughActivation(form, T.unpack(own.dy, i), normal, plane.gamma, plane.beta);
            values[i] = plane.saved.dx(form, d * plane.gamma, normal, means);
        }
        storeVector(dx + offset, values);
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Inputs<T> inputs, uniform T* dx, uniform Partials partials, uniform uint tiles,
                        uniform uint totalRows, uint3 workgroup : SV_GroupID) {
    const Planes<T> operation = {{formBits}, inputs, dx, partials};
    reduceRows<T, Planes<T>>(operation, tiles, totalRows, workgroup);
}
