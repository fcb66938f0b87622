// Softmax for any shape on any device. A team of `lanes` threads reads its row three times, an element at a
// time: for each thread's peak, for its sum, and for the output. Latency bounds it.
import kernels.common.element;
import kernels.common.grid;
import kernels.common.tree_reduction;
import kernels.softmax.vulkan.exp_sum;

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* x, uniform T* y, uniform int64_t rows, uniform int64_t columns, uniform int lanes,
                        uniform int isLog, uniform float scale, uint3 workgroup : SV_GroupID, uint index : SV_GroupIndex) {
    const int thread = int(index);
    const int64_t row = foldedWorkgroup(workgroup) * (threads / lanes) + thread / lanes;
    const int64_t first = row * columns + thread % lanes;
    const int64_t end = row < rows ? (row + 1) * columns : 0;
    ExpSum own = ExpSum.empty(scale);
    for (int64_t at = first; at < end; at += lanes) own.peak = max(own.peak, x[at].widen());
    for (int64_t at = first; at < end; at += lanes) own.sum += own.term(x[at].widen());
    const Normaliser normaliser = Normaliser.of(treeMerge(own, thread, lanes), scale);
    for (int64_t at = first; at < end; at += lanes) y[at] = T.narrow(normaliser.output(x[at].widen(), isLog != 0));
}
