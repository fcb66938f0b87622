# Operations: layernorm rmsnorm layernorm-swish
# Each program takes ROWS rows, and walks them three times: for the mean, the variance and the output.
import triton
import triton.language as tl

import nnbench

OPERATION = "layernorm"


@triton.jit
def normalise(
    x,
    gamma,
    beta,
    y,
    mean,
    rstd,
    rows,
    cols,
    eps,
    SWISH: tl.constexpr,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
):
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    centre = tl.zeros((ROWS, 1), tl.float32)
    if mean is not None:
        for start in range(0, cols, COLS):
            col = start + tl.arange(0, COLS)[None, :]
            values = tl.load(x + row * cols + col, (row < rows) & (col < cols), 0.0).to(tl.float32)
            centre += tl.sum(values, 1, keep_dims=True)
        centre /= cols
        tl.store(mean + row, centre, row < rows)

    squares = tl.zeros((ROWS, 1), tl.float32)
    for start in range(0, cols, COLS):
        col = start + tl.arange(0, COLS)[None, :]
        inside = (row < rows) & (col < cols)
        centred = tl.where(inside, tl.load(x + row * cols + col, inside).to(tl.float32) - centre, 0.0)
        squares += tl.sum(centred * centred, 1, keep_dims=True)
    scale = tl.rsqrt(squares / cols + eps)
    tl.store(rstd + row, scale, row < rows)

    for start in range(0, cols, COLS):
        col = start + tl.arange(0, COLS)[None, :]
        inside = (row < rows) & (col < cols)
        out = (tl.load(x + row * cols + col, inside).to(tl.float32) - centre) * scale
        if gamma is not None:
            out *= tl.load(gamma + col, col < cols).to(tl.float32)
        if beta is not None:
            out += tl.load(beta + col, col < cols).to(tl.float32)
        if SWISH:
            out *= tl.sigmoid(out)
        tl.store(y + row * cols + col, out, inside)


@nnbench.kernel(OPERATION, name="starter", dtypes=["f16", "bf16", "f32"])
def launch(x, y, rstd, rows, cols, eps: float, gamma, beta=None, mean=None):
    width = min(triton.next_power_of_2(cols), 4096)
    height = 4096 // width
    swish = OPERATION.endswith("swish")
    normalise[(triton.cdiv(rows, height),)](
        x, gamma, beta, y, mean, rstd, rows, cols, eps, swish, height, width
    )
