// A normalisation's backward pass with one planted fault, chosen by a specialization constant. The first threads
// take one group each, for dx, and the rest one channel each, for dgamma and dbeta.
import kernels.common.element;
import kernels.common.grid;
import kernels.norm.vulkan.backward;
import kernels.norm.vulkan.geometry;

/// In the order of the table in register.cpp.
enum Fault {
    none,
    noMeanTerm,
    meanTerm,
    gammaAfterSums,
    countsChannels,
    lostGroupTile,
    halfProduct,
    sigmoidSlope,
    slopeWithoutBeta,
    lostChannelTile,
    droppedRows,
    firstSampleStatistics,
    halfDgamma,
    addsToDgamma,
}

[vk::constant_id(0)] const int faultNumber = 0;

static const int threads = 64;

bool has(Fault fault) {
    return faultNumber == int(fault);
}

/// A tile of 16 terms, two thirds into a long sum.
bool isLost(int64_t i, int64_t terms) {
    return terms > 8192 && i / 16 == terms / 24;
}

struct Terms {
    float normal, d, gamma;

    float g() { return has(Fault.halfProduct) ? clamp(d * gamma, -65504, 65504) : d * gamma; }
}

Terms termsOf<T : IElement>(Inputs<T> inputs, Form form, Saved saved, Member member) {
    const float2 affine = inputs.affine.at(form, member.channel);
    const float normal = saved.normal(inputs.x[member.offset].widen());
    const float dy = inputs.dy[member.offset].widen();
    float d = throughActivation(form, dy, normal, affine.x, has(Fault.slopeWithoutBeta) ? 0 : affine.y);
    if (has(Fault.sigmoidSlope) && form.hasSwish()) d = dy / inverseSigmoid(normal * affine.x + affine.y);
    return {normal, d, affine.x};
}

void inputGradient<T : IElement>(Inputs<T> inputs, T* dx, Geometry shape, int64_t group) {
    const Form form = {shape.formBits};
    const Saved saved = inputs.saved(form, group);
    const int64_t size = shape.groupSize();
    Sums sums = {};
    for (int64_t i = 0; i < size; ++i) {
        if (has(Fault.lostGroupTile) && isLost(i, size)) continue;
        const Terms terms = termsOf(inputs, form, saved, shape.walk(group, i).member());
        sums.addTerm(has(Fault.gammaAfterSums) ? terms.d : terms.g(), terms.normal);
    }
    sums = sums.times(1 / float(has(Fault.countsChannels) ? shape.channels / shape.groups : size));
    if (has(Fault.noMeanTerm)) sums.plain = 0;
    for (int64_t i = 0; i < size; ++i) {
        const Member member = shape.walk(group, i).member();
        const Terms terms = termsOf(inputs, form, saved, member);
        const float g = terms.g() - (has(Fault.meanTerm) ? sums.plain : 0);
        dx[member.offset] = T.narrow(saved.dx(form, g, terms.normal, sums.times(has(Fault.gammaAfterSums) ? terms.gamma : 1)));
    }
}

Sums channelSums<T : IElement>(Inputs<T> inputs, Geometry shape, int64_t channel) {
    const Form form = {shape.formBits};
    int64_t rows = shape.samples * shape.spatial;
    if (has(Fault.droppedRows) && rows > 32) rows -= rows % 32;
    Sums sums = {};
    for (int64_t i = 0; i < rows; ++i) {
        if (has(Fault.lostChannelTile) && isLost(i, rows)) continue;
        const int64_t sample = i / shape.spatial;
        const int64_t firstGroup = has(Fault.firstSampleStatistics) ? 0 : sample * shape.groups;
        const Saved saved = inputs.saved(form, firstGroup + channel / (shape.channels / shape.groups));
        const Member member = {shape.offset(sample, channel, i % shape.spatial), channel};
        const Terms terms = termsOf(inputs, form, saved, member);
        sums.addTerm(terms.d, terms.normal);
        if (has(Fault.halfDgamma)) sums.weighted = asfloat(asuint(sums.weighted) + 0x1000 & ~0x1fff);
    }
    return sums;
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Inputs<T> inputs, uniform T* dx, uniform float* dgamma, uniform float* dbeta,
                        uniform Geometry shape, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const Form form = {shape.formBits};
    const int64_t number = foldedWorkgroup(workgroup) * threads + thread;
    const int64_t channel = number - shape.samples * shape.groups;
    if (channel < 0) inputGradient(inputs, dx, shape, number);
    if (channel < 0 || channel >= shape.channels || !form.hasGamma()) return;
    const Sums sums = channelSums(inputs, shape, channel);
    dgamma[channel] = sums.weighted + (has(Fault.addsToDgamma) ? dgamma[channel] : 0);
    if (form.writesDbeta()) dbeta[channel] = sums.plain;
}
