# Operations: groupnorm groupnorm-swish
# Each program takes ROWS groups, and walks them three times: for the mean, the variance and the output.
import triton
import triton.language as tl

import nnbench

OPERATION = "groupnorm"


@triton.jit
def locate(group, start, shape, strides, COLS: tl.constexpr):
    """The offsets, channels and mask of COLS elements of each group, counted through the samples."""
    samples, groups, channels, pixels = shape
    element = start + tl.arange(0, COLS)[None, :].to(tl.int64)
    channel = group % groups * channels + element // pixels
    offset = group // groups * strides[0] + channel * strides[1] + element % pixels * strides[2]
    return offset, channel, (group // groups < samples) & (element < channels * pixels)


@triton.jit
def normalise(
    x,
    gamma,
    beta,
    y,
    mean,
    rstd,
    shape,
    strides,
    size,
    count,
    eps,
    SWISH: tl.constexpr,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
):
    group = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    centre = tl.zeros((ROWS, 1), tl.float32)
    for start in range(0, size, COLS):
        offset, _, inside = locate(group, start, shape, strides, COLS)
        centre += tl.sum(tl.load(x + offset, inside, 0.0).to(tl.float32), 1, keep_dims=True)
    centre /= size

    squares = tl.zeros((ROWS, 1), tl.float32)
    for start in range(0, size, COLS):
        offset, _, inside = locate(group, start, shape, strides, COLS)
        centred = tl.where(inside, tl.load(x + offset, inside).to(tl.float32) - centre, 0.0)
        squares += tl.sum(centred * centred, 1, keep_dims=True)
    scale = tl.rsqrt(squares / size + eps)
    tl.store(mean + group, centre, group < count)
    tl.store(rstd + group, scale, group < count)

    for start in range(0, size, COLS):
        offset, channel, inside = locate(group, start, shape, strides, COLS)
        out = (tl.load(x + offset, inside).to(tl.float32) - centre) * scale
        if gamma is not None:
            out *= tl.load(gamma + channel, inside).to(tl.float32)
        if beta is not None:
            out += tl.load(beta + channel, inside).to(tl.float32)
        if SWISH:
            out *= tl.sigmoid(out)
        tl.store(y + offset, out, inside)


@nnbench.kernel(OPERATION, name="starter", dtypes=["f16", "bf16", "f32"])
def launch(x, gamma, beta, y, mean, rstd, n, c, groups, eps: float, layout):
    pixels = x.numel() // (n * c)
    strides = (c * pixels, 1, c) if layout == "last" else (c * pixels, pixels, 1)
    size = c // groups * pixels
    width = min(triton.next_power_of_2(size), 2048)
    height = 2048 // width
    shape, swish = (n, groups, c // groups, pixels), OPERATION.endswith("swish")
    normalise[(triton.cdiv(n * groups, height),)](
        x, gamma, beta, y, mean, rstd, shape, strides, size, n * groups, eps, swish, height, width
    )
