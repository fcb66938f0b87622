// Group normalisation with channels last, in slabs. Each thread takes the moments of its parts, and these meet
// in shared memory. Memory bandwidth bounds it.
import kernels.norm.vulkan.common;
import kernels.norm.vulkan.slab;

[vk::constant_id(14)] const uint formBits = 0;
[vk::constant_id(15)] const int mergesLate = 0;  // Whether the second pass merges the chunks' moments.

static const int slabParts = across * parts;
static const int groupParts = slabParts / slabGroups;

groupshared float2 partMoments[down * slabParts];  // Mean and squares; the count follows from the place.
groupshared float2 groupStatistics[slabGroups];    // Mean and rstd.

/// Adds the first `count` vectors to the moments of each part.
[ForceInline] void addMoments<T : IElement>(inout Moments moments[maxPerVector], uint4 vectors[depth], int count,
                                            HiddenZero hidden) {
    const int partSize = T.perVector / parts;
    const float size = float(clamp(count, 0, depth) * partSize);
    float mean[maxPerVector] = {};
    float squares[maxPerVector] = {};
    [unroll] for (int d = 0; d < depth; ++d) {
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) mean[i / partSize] += T.unpack(vectors[d], i);
    }
    [unroll] for (int part = 0; part < parts; ++part) mean[part] /= max(size, 1);
    [unroll] for (int d = 0; d < depth; ++d) {
        if (d >= count) continue;
        const uint4 bits = hidden.afresh<T>(vectors[d], mean[0]);
        [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
            const float deviation = T.unpack(bits, i) - mean[i / partSize];
            squares[i / partSize] += deviation * deviation;
        }
    }
    [unroll] for (int part = 0; part < parts; ++part) {
        const Moments own = {size, mean[part], squares[part]};
        if (rounds == 1) {
            moments[part] = own;
        } else {
            moments[part].add(own);
        }
    }
}

/// The workgroup's moments of one group, merged by `mergeLanes` threads. Every thread must call it.
Moments mergeParts(uint group, uint lane, int firstPosition, int partSize) {
    const uint items = group < slabGroups ? down * groupParts : 0;
    const float count = float(clamp(spatial - firstPosition, 0, steps * down)) * float(groupChannels);
    float sum = 0;
    for (uint item = lane; item < items; item += mergeLanes) {
        const uint row = item / uint(groupParts);
        const float size = float(positionsFrom(firstPosition + int(row)) * partSize);
        sum += size * partMoments[row * (slabParts - groupParts) + group * groupParts + item].x;
    }
    const float mean = laneSum(sum, mergeLanes) / max(count, 1);
    float squares = 0;
    for (uint item = lane; item < items; item += mergeLanes) {
        const uint row = item / uint(groupParts);
        const float size = float(positionsFrom(firstPosition + int(row)) * partSize);
        const float2 part = partMoments[row * (slabParts - groupParts) + group * groupParts + item];
        squares += part.y + size * (part.x - mean) * (part.x - mean);
    }
    return {count, mean, laneSum(squares, mergeLanes)};
}

/// The moments of a group's chunks, merged by `mergeLanes` threads. Every thread must call it.
Moments mergeChunks(Moments* partials, uint lane) {
    Moments own = {};
    [unroll] for (int first = 0; first < chunks; first += mergeLanes) {
        Moments next = partials[min(first + lane, chunks - 1)];
        if (first + lane >= chunks) next = {};
        own.add(next);
    }
    return own.laneMerged(mergeLanes);
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Tensors<T> tensors, uniform Moments* partials, uniform uint tiles,
                        uniform uint totalGroups, uniform float eps, uint3 workgroup : SV_GroupID) {
    if (foldedWorkgroup(workgroup) >= tiles) return;
    const Form form = {formBits};
    const SlabPlace place = SlabPlace(tileOf(workgroup, tiles), workgroup, T.perVector);

    uint4 held[depth];
    if (phase() == Phase.apply) {
        place.load(tensors.x, rounds - 1, held);
    } else {
        Moments moments[maxPerVector] = {};
        [loop] for (int round = 0; round < rounds; ++round) {
            place.load(tensors.x, round, held);
            addMoments<T>(moments, held, place.count(round), place.hidden);
        }
        [unroll] for (int part = 0; part < parts; ++part) {
            if (place.isWorking)
                partMoments[place.thread * parts + part] = float2(moments[part].mean, moments[part].squares);
        }
        GroupMemoryBarrierWithGroupSync();
    }

    const bool findsStatistics = phase() != Phase.apply || mergesLate != 0;
    if (findsStatistics) {
        for (int first = 0; first < slabGroups; first += threads / mergeLanes) {
            const uint group = first + place.thread / uint(mergeLanes);
            const uint lane = place.thread % uint(mergeLanes);
            Moments all;
            if (phase() == Phase.apply) {
                all = mergeChunks(partials + int64_t(place.firstGroup + min(group, slabGroups - 1)) * chunks, lane);
            } else {
                all = mergeParts(group, lane, place.firstPosition, place.partSize);
            }
            if (lane != 0 || group >= slabGroups) continue;
            if (phase() == Phase.measure) {
                partials[int64_t(place.firstGroup + group) * chunks + place.chunk] = all;
            } else {
                groupStatistics[group] = float2(all.mean, all.rstd(eps));
                if (place.chunk != 0) continue;
                tensors.mean[place.firstGroup + group] = all.mean;
                tensors.rstd[place.firstGroup + group] = all.rstd(eps);
            }
        }
        if (phase() == Phase.measure) return;
        GroupMemoryBarrierWithGroupSync();
    }

    const AffineVector affine = tensors.affine.vectorAt(form, place.channel());
    float scale[maxPerVector] = {};
    float shift[maxPerVector] = {};
    [ForceUnroll] for (int i = 0; i < T.perVector; ++i) {
        const uint group = place.groupOf(i);
        float2 statistics;
        if (findsStatistics) {
            statistics = groupStatistics[group];
        } else {
            statistics = float2(tensors.mean[place.firstGroup + group], tensors.rstd[place.firstGroup + group]);
        }
        scale[i] = affine.gamma[i] * statistics.y;
        shift[i] = affine.beta[i] - statistics.x * scale[i];
    }
    [loop] for (int round = rounds - 1; round >= 0; --round) {
        if (round != rounds - 1) place.load(tensors.x, round, held);
        [unroll] for (int d = 0; d < depth; ++d) {
            if (d >= place.hidden.unforeseen(place.count(round))) continue;
            const uint4 bits = place.hidden.afresh<T>(held[d], scale[0]);
            float y[maxPerVector] = {};
            [ForceUnroll] for (int i = 0; i < T.perVector; ++i)
                y[i] = activate(form, T.unpack(bits, i) * scale[i] + shift[i]);
            storeVector(tensors.y + place.offset(round, d), y);
        }
    }
}
