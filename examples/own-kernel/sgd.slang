// SGD with one element a thread. Nothing is reused, so memory bandwidth bounds it.
import kernels.common.element;
import kernels.common.grid;

[vk::constant_id(0)] const int threads = 64;

[shader("compute")]
[numthreads(threads, 1, 1)]
void main<T : IElement>(uniform T* w, uniform T* g, uniform int64_t count, uniform float lr, uniform float decay,
                        uniform float gradScale, uint3 group : SV_GroupID, uint thread : SV_GroupIndex) {
    const int64_t index = foldedWorkgroup(group) * threads + thread;
    if (index >= count) return;
    const float old = w[index].widen();
    w[index] = T.narrow(old - lr * (gradScale * g[index].widen() + decay * old));
}
