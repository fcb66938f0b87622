// Normalisation for any shape on any device. A team of `lanes` threads reads its group three times, an element
// at a time: for the mean, the variance and the output. Sums meet in a tree in shared memory. Latency bounds
// it, and a few large groups leave most of the device idle.
import kernels.common.element;
import kernels.common.grid;
import kernels.common.tree_reduction;
import kernels.norm.vulkan.common;
import kernels.norm.vulkan.geometry;

struct Sum : ISummary {
    float value;

    static Sum of(float3 values) { return {values.x}; }
    float3 values() { return float3(value, 0, 0); }
    [mutating] void add(Sum other) { value += other.value; }
}

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Tensors<T> tensors, uniform Geometry shape, uniform float eps,
                        uint3 workgroup : SV_GroupID, uint index : SV_GroupIndex) {
    const Form form = {shape.formBits};
    const int thread = int(index);
    const int lane = thread % shape.lanes;
    const int64_t group = foldedWorkgroup(workgroup) * (threads / shape.lanes) + thread / shape.lanes;
    const Walk first = shape.walk(group, lane);

    Sum sum = {0};
    for (Walk at = first; form.isCentred() && at.isInside(); at.step())
        sum.value += tensors.x[at.member().offset].widen();
    const float mean = treeMerge(sum, thread, shape.lanes).value / float(shape.groupSize());

    Sum squares = {0};
    for (Walk at = first; at.isInside(); at.step()) {
        const float deviation = tensors.x[at.member().offset].widen() - mean;
        squares.value += deviation * deviation;
    }
    const float rstd = rsqrt(treeMerge(squares, thread, shape.lanes).value / float(shape.groupSize()) + eps);

    for (Walk at = first; at.isInside(); at.step()) {
        const Member member = at.member();
        const float2 affine = tensors.affine.at(form, member.channel);
        const float normal = (tensors.x[member.offset].widen() - mean) * rstd;
        tensors.y[member.offset] = T.narrow(activate(form, normal * affine.x + affine.y));
    }
    if (lane == 0 && first.isInside()) {
        if (form.isCentred()) tensors.mean[group] = mean;
        tensors.rstd[group] = rstd;
    }
}
