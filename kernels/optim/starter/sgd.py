# Operations: sgd
import triton
import triton.language as tl

import nnbench


@triton.jit
def update(w, g, count, lr, decay, grad_scale, BLOCK: tl.constexpr):
    index = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    weight = tl.load(w + index, inside).to(tl.float32)
    gradient = tl.load(g + index, inside).to(tl.float32) * grad_scale
    tl.store(w + index, weight - lr * (gradient + decay * weight), inside)


@nnbench.kernel("sgd", name="starter", dtypes=["f16", "bf16", "f32"])
def launch(w, g, count, lr: float, decay: float, grad_scale: float):
    update[(triton.cdiv(count, 2048),)](w, g, count, lr, decay, grad_scale, BLOCK=2048)
