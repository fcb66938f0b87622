# Operations: conv2d-wgrad conv3d-wgrad
# An implicit matrix product in f32. Each program sums 32 weights of 16 filters over all the pixels.
import triton
import triton.language as tl

import nnbench

from .indexing import as_volume, offset, split, window_of, within

OPERATION = "conv2d-wgrad"


@triton.jit
def correlate(
    x,
    dw,
    dbias,
    dy,
    x_strides,
    w_strides,
    y_strides,
    inputs,
    taps,
    outputs,
    stride,
    pad,
    dilation,
    pixels,
    groups,
    channels,
    filters,
):
    tile, across = tl.program_id(0).to(tl.int64), tl.cdiv(filters, 16)
    group = tile // across % groups
    own = tile % across * 16 + tl.arange(0, 16)[None, :]
    first = tile // across // groups * 32
    channel, td, th, tw = split(first + tl.arange(0, 32)[:, None], taps)
    total = tl.zeros((32, 16), tl.float32)
    deltas = tl.zeros((1, 16), tl.float32)
    for start in range(0, pixels, 64):
        pixel = start + tl.arange(0, 64).to(tl.int64)
        sample, od, oh, ow = split(pixel[None, :], outputs)
        d = od * stride[0] - pad[0] + td * dilation[0]
        h = oh * stride[1] - pad[1] + th * dilation[1]
        v = ow * stride[2] - pad[2] + tw * dilation[2]
        inside = (pixel[None, :] < pixels) & (channel < channels) & within(inputs, d, h, v)
        left = tl.load(x + offset(x_strides, sample, group * channels + channel, d, h, v), inside, 0.0)
        source, sd, sh, sw = split(pixel[:, None], outputs)
        gradients = dy + offset(y_strides, source, group * filters + own, sd, sh, sw)
        right = tl.load(gradients, (pixel[:, None] < pixels) & (own < filters), 0.0).to(tl.float32)
        total = tl.dot(left.to(tl.float32), right, total, input_precision="ieee")
        deltas += tl.sum(right, 0, keep_dims=True)
    if dbias is not None:
        tl.store(dbias + group * filters + own, deltas, own < tl.where(first == 0, filters, 0))
    target = dw + offset(w_strides, group * filters + own, channel, td, th, tw)
    tl.store(target, total, (channel < channels) & (own < filters))


@nnbench.kernel(OPERATION, name="starter", dtypes=["f16", "bf16", "f32"])
def launch(x, dy, dw, dbias, c, k, groups, layout, **keys):
    x, dw, dy = volumes = [as_volume(tensor, layout) for tensor in (x, dw, dy)]
    shapes = [each.stride() for each in volumes] + [tuple(each.shape[2:]) for each in volumes]
    grid = (triton.cdiv(dw.numel() // k, 32) * groups * triton.cdiv(k // groups, 16),)
    correlate[grid](
        x, dw, dbias, dy, *shapes, *window_of(keys), dy.numel() // k, groups, c // groups, k // groups
    )
