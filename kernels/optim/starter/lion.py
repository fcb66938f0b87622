# Operations: lion
import triton
import triton.language as tl

import nnbench


@triton.jit
def update(w, g, m, count, lr, decay, grad_scale, beta1, beta2, rest1, rest2, BLOCK: tl.constexpr):
    index = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    weight = tl.load(w + index, inside).to(tl.float32)
    gradient = tl.load(g + index, inside).to(tl.float32) * grad_scale
    momentum = tl.load(m + index, inside)
    blend = beta1 * momentum + rest1 * gradient
    direction = tl.where(blend > 0, 1.0, tl.where(blend < 0, -1.0, 0.0))
    tl.store(m + index, beta2 * momentum + rest2 * gradient, inside)
    tl.store(w + index, weight - lr * (direction + decay * weight), inside)


@nnbench.kernel("lion", name="starter", dtypes=["f16", "bf16", "f32"])
def launch(w, g, m, count, lr: float, decay: float, grad_scale: float, beta1: float, beta2: float):
    # In f64 here, since 1 - beta loses digits in f32.
    rates = (beta1, beta2, 1 - beta1, 1 - beta2)
    update[(triton.cdiv(count, 2048),)](w, g, m, count, lr, decay, grad_scale, *rates, BLOCK=2048)
