// The backward pass for any shape on any device, an element at a time. For dx, a team of `lanes` threads reads
// its group twice. For dgamma and dbeta, a team reads its channel once. Sums meet in a tree in shared memory.
// Latency bounds it.
import kernels.common.element;
import kernels.common.grid;
import kernels.common.tree_reduction;
import kernels.norm.vulkan.backward;
import kernels.norm.vulkan.geometry;

struct Terms {
    float normal, d, g;
}

Terms termsOf<T : IElement>(Inputs<T> inputs, Form form, Saved saved, Member member) {
    const float2 affine = inputs.affine.at(form, member.channel);
    const float normal = saved.normal(inputs.x[member.offset].widen());
    const float d = throughActivation(form, inputs.dy[member.offset].widen(), normal, affine.x, affine.y);
    return {normal, d, d * affine.x};
}

[shader("compute")] [numthreads(threads, 1, 1)]
void inputGradient<T : IElement>(uniform Inputs<T> inputs, uniform T* dx, uniform Geometry shape,
                                 uint3 workgroup : SV_GroupID, uint index : SV_GroupIndex) {
    const Form form = {shape.formBits};
    const int thread = int(index);
    const int lane = thread % shape.lanes;
    const int64_t group = foldedWorkgroup(workgroup) * (threads / shape.lanes) + thread / shape.lanes;
    const Walk first = shape.walk(group, lane);
    const Saved saved = inputs.saved(form, first.isInside() ? group : 0);

    Sums sums = {};
    for (Walk at = first; at.isInside(); at.step()) {
        const Terms terms = termsOf(inputs, form, saved, at.member());
        sums.addTerm(terms.g, terms.normal);
    }
    const Sums means = treeMerge(sums, thread, shape.lanes).times(1 / float(shape.groupSize()));
    for (Walk at = first; at.isInside(); at.step()) {
        const Member member = at.member();
        const Terms terms = termsOf(inputs, form, saved, member);
        dx[member.offset] = T.narrow(saved.dx(form, terms.g, terms.normal, means));
    }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void affineGradient<T : IElement>(uniform Inputs<T> inputs, uniform float* dgamma, uniform float* dbeta,
                                  uniform Geometry shape, uint3 workgroup : SV_GroupID, uint index : SV_GroupIndex) {
    const Form form = {shape.formBits};
    const int thread = int(index);
    // Neighbouring threads read neighbouring elements.
    const int teams = threads / shape.lanes;
    const int spacing = shape.channelsLast != 0 ? teams : 1;
    const int lane = thread / spacing % shape.lanes;
    const int64_t channel =
        foldedWorkgroup(workgroup) * teams + (shape.channelsLast != 0 ? thread % teams : thread / shape.lanes);

    Sums sums = {};
    for (int64_t i = lane; channel < shape.channels && i < shape.samples * shape.spatial; i += shape.lanes) {
        const int64_t sample = i / shape.spatial;
        const Saved saved = inputs.saved(form, sample * shape.groups + channel / (shape.channels / shape.groups));
        const Member member = {shape.offset(sample, channel, i % shape.spatial), channel};
        const Terms terms = termsOf(inputs, form, saved, member);
        sums.addTerm(terms.d, terms.normal);
    }
    sums = treeMerge(sums, thread, shape.lanes, spacing);
    if (lane != 0 || channel >= shape.channels) return;
    dgamma[channel] = sums.weighted;
    if (form.writesDbeta()) dbeta[channel] = sums.plain;
}
