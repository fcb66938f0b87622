# Operations: softmax
# Each program takes ROWS rows, and walks them three times: for the maximum, the sum and the output.
import triton
import triton.language as tl

import nnbench


@triton.jit
def load_logits(x, row, col, rows, cols, scale):
    inside = (row < rows) & (col < cols)
    return tl.where(
        col < cols, scale * tl.load(x + row * cols + col, inside, 0.0).to(tl.float32), -float("inf")
    )


@triton.jit
def softmax(x, y, rows, cols, scale, LOG: tl.constexpr, ROWS: tl.constexpr, COLS: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    lane = tl.arange(0, COLS)[None, :]
    top = tl.full((ROWS, 1), -float("inf"), tl.float32)
    for start in range(0, cols, COLS):
        top = tl.maximum(top, tl.max(load_logits(x, row, start + lane, rows, cols, scale), 1, keep_dims=True))

    total = tl.zeros((ROWS, 1), tl.float32)
    for start in range(0, cols, COLS):
        total += tl.sum(tl.exp(load_logits(x, row, start + lane, rows, cols, scale) - top), 1, keep_dims=True)

    for start in range(0, cols, COLS):
        col = start + lane
        shifted = load_logits(x, row, col, rows, cols, scale) - top
        out = shifted - tl.log(total) if LOG else tl.exp(shifted) / total
        tl.store(y + row * cols + col, out, (row < rows) & (col < cols))


@nnbench.kernel("softmax", name="starter", dtypes=["f16", "bf16", "f32"])
def launch(x, y, rows, cols, scale: float, log):
    width = min(triton.next_power_of_2(cols), 4096)
    height = 4096 // width
    softmax[(triton.cdiv(rows, height),)](x, y, rows, cols, scale, bool(log), height, width)
