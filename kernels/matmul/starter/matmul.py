# Operations: matmul
# Each program makes one TILE by TILE block of c. The factors are widened to f32, so it uses no tensor cores.
import triton
import triton.language as tl

import nnbench


@triton.jit
def activate(z, ACTIVATION: tl.constexpr):
    if ACTIVATION == "relu":
        z = tl.maximum(z, 0.0)
    elif ACTIVATION == "swish":
        z *= tl.sigmoid(z)
    elif ACTIVATION == "gelu":
        z *= 0.5 * (1 + tl.erf(z * 0.7071067811865476))
    elif ACTIVATION == "gelu-tanh":
        z *= tl.sigmoid(1.5957691216057308 * (z + 0.044715 * z * z * z))
    return z


@triton.jit
def multiply(a, b, bias, c, m, n, k, a_strides, b_strides, ACTIVATION: tl.constexpr, TILE: tl.constexpr):
    tile = tl.program_id(0).to(tl.int64)
    across, down = tl.cdiv(n, TILE), tl.cdiv(m, TILE)
    matrix = tile // across // down
    row = tile // across % down * TILE + tl.arange(0, TILE)[:, None]
    col = tile % across * TILE + tl.arange(0, TILE)[None, :]
    a += matrix * a_strides[0] + row * a_strides[1]
    b += matrix * b_strides[0] + col * b_strides[2]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, 32):
        term = start + tl.arange(0, 32).to(tl.int64)
        left = tl.load(a + term[None, :] * a_strides[2], (row < m) & (term[None, :] < k), 0.0)
        right = tl.load(b + term[:, None] * b_strides[1], (term[:, None] < k) & (col < n), 0.0)
        total = tl.dot(left.to(tl.float32), right.to(tl.float32), total, input_precision="ieee")
    if bias is not None:
        total += tl.load(bias + col, col < n).to(tl.float32)
    tl.store(c + (matrix * m + row) * n + col, activate(total, ACTIVATION), (row < m) & (col < n))


@nnbench.kernel("matmul", name="starter", dtypes=["f16", "bf16", "f32"])
def launch(a, b, bias, c, batch, m, n, k, a_order, b_order, activation):
    a, b = a.mT if a_order == "column" else a, b.mT if b_order == "column" else b
    grid = (batch * triton.cdiv(m, 64) * triton.cdiv(n, 64),)
    multiply[grid](a, b, bias, c, m, n, k, a.stride(), b.stride(), activation, TILE=64)
