# Operations: adam
import triton
import triton.language as tl

import nnbench


@triton.jit
def update(
    w,
    g,
    m,
    v,
    count,
    lr,
    decay,
    grad_scale,
    eps,
    beta1,
    beta2,
    rest1,
    rest2,
    correction1,
    correction2,
    BLOCK: tl.constexpr,
):
    index = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    weight = tl.load(w + index, inside).to(tl.float32)
    gradient = tl.load(g + index, inside).to(tl.float32) * grad_scale
    first = beta1 * tl.load(m + index, inside) + rest1 * gradient
    second = beta2 * tl.load(v + index, inside) + rest2 * gradient * gradient
    direction = first / correction1 / (tl.sqrt(second / correction2) + eps)
    tl.store(m + index, first, inside)
    tl.store(v + index, second, inside)
    tl.store(w + index, weight - lr * (direction + decay * weight), inside)


@nnbench.kernel("adam", name="starter", dtypes=["f16", "bf16", "f32"])
def launch(
    w,
    g,
    m,
    v,
    count,
    lr: float,
    decay: float,
    grad_scale: float,
    eps: float,
    beta1: float,
    beta2: float,
    step,
):
    # In f64 here, since 1 - beta loses digits in f32.
    rates = (beta1, beta2, 1 - beta1, 1 - beta2, 1 - beta1**step, 1 - beta2**step)
    update[(triton.cdiv(count, 2048),)](w, g, m, v, count, lr, decay, grad_scale, eps, *rates, BLOCK=2048)
