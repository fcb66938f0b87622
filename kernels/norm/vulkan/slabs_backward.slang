// The backward pass of group norm with channels last, in slabs. Each thread sums over its positions for each of
// its channels, and these sums meet in shared memory. They are a share of dgamma and dbeta and, times gamma, of
// the groups' sums. The activation's slope is computed twice, to keep the registers for x and dy. Memory
// bandwidth bounds it.
import kernels.norm.vulkan.backward;
import kernels.norm.vulkan.slab;

[vk::constant_id(14)] const uint formBits = 0;

/// The padding puts the channels of a vector in different banks.
static const int pitch = threads + 2;

groupshared Sums threadSums[maxPerVector * pitch];  // Each channel's total replaces its first.
groupshared Sums groupSums[slabGroups];

[ForceInline] void load<T : IElement>(Inputs<T> inputs, SlabPlace place, int round, inout uint4 dy[depth],
                                      inout uint4 x[depth]) {
    place.load(inputs.dy, round, dy);
    place.load(inputs.x, round, x);
}

/// Merges the threads' sums, and leaves each channel's in `partials`. Each group's goes there too in a split
/// reduction, and otherwise into `groupSums`.
[ForceInline] void mergeSlab<T : IElement>(Sums own[maxPerVector], Affine<T> affine, SlabPlace place, Partials partials) {
    const Form form = {formBits};
    [ForceUnroll] for (int i = 0; i < T.perVector; ++i) threadSums[i * pitch + place.thread] = own[i];
    GroupMemoryBarrierWithGroupSync();
    for (uint channel = place.thread; channel < across * T.perVector; channel += threads) {
        const float gamma = affine.at(form, place.firstChannel + channel).x;
        const uint column = channel % T.perVector * pitch + channel / T.perVector;
        Sums total = {};
        for (int row = 0; row < down; ++row) total.add(threadSums[column + row * across]);
        if (form.hasGamma())
            partials.channels[(int64_t(place.sample) * chunks + place.chunk) * channels + place.firstChannel + channel] = total;
        threadSums[column] = total.times(gamma);
    }
    GroupMemoryBarrierWithGroupSync();
    for (int first = 0; first < slabGroups; first += threads / mergeLanes) {
        const uint group = first + place.thread / uint(mergeLanes);
        const uint lane = place.thread % uint(mergeLanes);
        Sums total = {};
        for (uint i = lane; group < slabGroups && i < groupChannels; i += mergeLanes) {
            const uint channel = group * groupChannels + i;
            total.add(threadSums[channel % T.perVector * pitch + channel / T.perVector]);
        }
        total = total.laneMerged(mergeLanes);
        if (lane != 0 || group >= slabGroups) continue;
        if (phase() == Phase.measure) {
            partials.groups[int64_t(place.firstGroup + group) * chunks + place.chunk] = total;
        } else {
            groupSums[group] = total;
        }
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Inputs<T> inputs, uniform T* dx, uniform Partials partials, uniform uint tiles,
                        uniform uint totalGroups, uint3 workgroup : SV_GroupID) {
    if (foldedWorkgroup(workgroup) >= tiles) return;
    const Form form = {formBits};
    const SlabPlace place = SlabPlace(tileOf(workgroup, tiles), workgroup, T.perVector);
    uint4 dy[depth];
    uint4 x[depth];
    load(inputs, place, phase() == Phase.apply ? rounds - 1 : 0, dy, x);
    const AffineVector affine = inputs.affine.vectorAt(form, place.channel());
    Saved saved[maxPerVector];
    [ForceUnroll] for (int i = 0; i < T.perVector; ++i) saved[i] = inputs.saved(form, place.firstGroup + place.groupOf(i));

    if (phase() != Phase.apply) {
        Sums own[maxPerVector] = {};
        [loop] for (int round = 0; round < rounds; ++round) {
            if (round != 0) load(inputs, place, round, dy, x);
            [unroll] for (int d = 0; d < depth; ++d) {
                [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
                    const float normal = saved[i].normal(T.unpack(x[d], i));
                    own[i].addTerm(throughActivation(form, T.unpack(dy[d], i), normal, affine.gamma[i], affine.beta[i]), normal);
                }
            }
        }
        mergeSlab(own, inputs.affine, place, partials);
        if (phase() == Phase.measure) return;
        GroupMemoryBarrierWithGroupSync();
    }

    Sums means[maxPerVector];
    [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
        const uint group = place.groupOf(i);
        const Sums total = phase() == Phase.apply ? partials.groupSums[place.firstGroup + group] : groupSums[group];
        means[i] = total.times(1 / (float(spatial) * float(groupChannels)));
    }
    [loop] for (int round = rounds - 1; round >= 0; --round) {
        if (round != rounds - 1) load(inputs, place, round, dy, x);
        [unroll] for (int d = 0; d < depth; ++d) {
            if (d >= place.hidden.unforeseen(place.count(round))) continue;
            const uint4 ownDy = place.hidden.afresh<T>(dy[d], means[0].plain);
            const uint4 ownX = place.hidden.afresh<T>(x[d], means[0].plain);
            float values[maxPerVector] = {};
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
                const float normal = saved[i].normal(T.unpack(ownX, i));
                const float term = throughActivation(form, T.unpack(ownDy, i), normal, affine.gamma[i], affine.beta[i]);
                values[i] = saved[i].dx(form, term * affine.gamma[i], normal, means[i]);
            }
            storeVector(dx + place.offset(round, d), values);
        }
    }
}
