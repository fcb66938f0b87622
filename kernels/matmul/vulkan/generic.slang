// Any matrix product: a thread sums one element, with 64-bit indices. Its loads bound it.
import kernels.matmul.vulkan.problem;

static const int threads = 256;

[shader("compute")] [numthreads(threads, 1, 1)]
void main<T : IElement>(uniform Problem<T> problem, uint3 workgroup : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t element = foldedWorkgroup(workgroup) * threads + thread;
    if (element >= problem.outputs()) return;
    const int64_t column = element % problem.n, row = element / problem.n % problem.m;
    const Factor<T> a = problem.left(element / problem.n / problem.m), b = problem.right(element / problem.n / problem.m);
    float sum = 0;
    for (int64_t term = 0; term < problem.k; ++term) sum += a.at(row, term)[0].widen() * b.at(column, term)[0].widen();
    problem.finish(element, column, sum);
}
