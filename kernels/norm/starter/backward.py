# Operations: layernorm-backward rmsnorm-backward groupnorm-backward
# One kernel walks each group twice, for dx. Another sums each channel over the samples, for dgamma and dbeta.
# A row of a layer norm is a sample with one group, and with one pixel in each channel.
import triton
import triton.language as tl

import nnbench

OPERATION = "layernorm-backward"


@triton.jit
def locate(group, start, shape, strides, COLS: tl.constexpr):
    """The offsets, channels and mask of COLS elements of each group, counted through the samples."""
    samples, groups, channels, pixels = shape
    element = start + tl.arange(0, COLS)[None, :].to(tl.int64)
    channel = group % groups * channels + element // pixels
    offset = group // groups * strides[0] + channel * strides[1] + element % pixels * strides[2]
    return offset, channel, (group // groups < samples) & (element < channels * pixels)


@triton.jit
def load_terms(dy, x, gamma, beta, mean, rstd, offset, group, channel, inside, SWISH: tl.constexpr):
    """The normalised x, the gradient before the activation, and that times gamma. All are 0 outside."""
    group, channel = tl.broadcast_to(group, offset.shape), tl.broadcast_to(channel, offset.shape)
    normal = tl.load(x + offset, inside, 0.0).to(tl.float32)
    if mean is not None:
        normal -= tl.load(mean + group, inside, 0.0)
    normal *= tl.load(rstd + group, inside, 0.0)
    delta = tl.load(dy + offset, inside, 0.0).to(tl.float32)
    weight = 1.0
    if gamma is not None:
        weight = tl.load(gamma + channel, inside, 0.0).to(tl.float32)
    if SWISH:
        z = normal * weight
        if beta is not None:
            z += tl.load(beta + channel, inside, 0.0).to(tl.float32)
        delta *= tl.sigmoid(z) * (1 + z * tl.sigmoid(-z))
    return normal, delta, delta * weight


@triton.jit
def input_gradient(
    dy,
    x,
    gamma,
    beta,
    mean,
    rstd,
    dx,
    shape,
    strides,
    size,
    count,
    SWISH: tl.constexpr,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
):
    group = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    shift = tl.zeros((ROWS, 1), tl.float32)
    slope = tl.zeros((ROWS, 1), tl.float32)
    for start in range(0, size, COLS):
        offset, channel, inside = locate(group, start, shape, strides, COLS)
        normal, _, scaled = load_terms(dy, x, gamma, beta, mean, rstd, offset, group, channel, inside, SWISH)
        if mean is not None:
            shift += tl.sum(scaled, 1, keep_dims=True)
        slope += tl.sum(scaled * normal, 1, keep_dims=True)

    scale = tl.load(rstd + group, group < count)
    for start in range(0, size, COLS):
        offset, channel, inside = locate(group, start, shape, strides, COLS)
        normal, _, scaled = load_terms(dy, x, gamma, beta, mean, rstd, offset, group, channel, inside, SWISH)
        tl.store(dx + offset, scale * (scaled - shift / size - normal * (slope / size)), inside)


@triton.jit
def parameter_gradients(
    dy,
    x,
    gamma,
    beta,
    mean,
    rstd,
    dgamma,
    dbeta,
    shape,
    strides,
    positions,
    SWISH: tl.constexpr,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
):
    _, groups, channels, pixels = shape
    channel = tl.program_id(0).to(tl.int64) * COLS + tl.arange(0, COLS)[None, :]
    is_channel = channel < groups * channels
    products = tl.zeros((1, COLS), tl.float32)
    deltas = tl.zeros((1, COLS), tl.float32)
    for start in range(0, positions, ROWS):
        position = start + tl.arange(0, ROWS)[:, None].to(tl.int64)
        offset = position // pixels * strides[0] + channel * strides[1] + position % pixels * strides[2]
        group, inside = position // pixels * groups + channel // channels, (position < positions) & is_channel
        normal, delta, _scaled = load_terms(
            dy, x, gamma, beta, mean, rstd, offset, group, channel, inside, SWISH
        )
        products += tl.sum(delta * normal, 0, keep_dims=True)
        deltas += tl.sum(delta, 0, keep_dims=True)
    tl.store(dgamma + channel, products, is_channel)
    if dbeta is not None:
        tl.store(dbeta + channel, deltas, is_channel)


@nnbench.kernel(OPERATION, name="starter", dtypes=["f16", "bf16", "f32"])
def launch(dy, x, gamma, rstd, dx, dgamma, activation, layout, groups=1, beta=None, mean=None, dbeta=None):
    n, c = x.shape[0], x.shape[-1 if layout == "last" else 1]
    pixels = x.numel() // (n * c)
    strides = (c * pixels, 1, c) if layout == "last" else (c * pixels, pixels, 1)
    shape, size = (n, groups, c // groups, pixels), c // groups * pixels
    inputs, swish = (dy, x, gamma, beta, mean, rstd), activation == "swish"
    width = min(triton.next_power_of_2(size), 2048)
    height = 2048 // width
    input_gradient[(triton.cdiv(n * groups, height),)](
        *inputs, dx, shape, strides, size, n * groups, swish, height, width
    )
    if dgamma is not None:
        parameter_gradients[(triton.cdiv(c, 32),)](
            *inputs, dgamma, dbeta, shape, strides, n * pixels, swish, 64, 32
        )
