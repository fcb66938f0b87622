# Operations: conv2d-dgrad conv3d-dgrad
# An implicit matrix product in f32. Each program makes 64 pixels of 16 channels of dx, within one group.
import triton
import triton.language as tl

import nnbench

from .indexing import as_volume, offset, split, window_of, within

OPERATION = "conv2d-dgrad"


@triton.jit
def gather(
    dx,
    w,
    bias,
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
    tile, across = tl.program_id(0).to(tl.int64), tl.cdiv(channels, 16)
    group = tile // across % groups
    own = tile % across * 16 + tl.arange(0, 16)[None, :]
    pixel = tile // across // groups * 64 + tl.arange(0, 64)[:, None]
    sample, xd, xh, xw = split(pixel, inputs)
    terms = filters * taps[0] * taps[1] * taps[2]
    total = tl.zeros((64, 16), tl.float32)
    for start in range(0, terms, 32):
        term = start + tl.arange(0, 32).to(tl.int64)
        number, td, th, tw = split(term[None, :], taps)
        d = xd + pad[0] - td * dilation[0]
        h = xh + pad[1] - th * dilation[1]
        v = xw + pad[2] - tw * dilation[2]
        on_stride = (d % stride[0] == 0) & (h % stride[1] == 0) & (v % stride[2] == 0)
        d, h, v = d // stride[0], h // stride[1], v // stride[2]
        inside = (pixel < pixels) & (number < filters) & on_stride & within(outputs, d, h, v)
        left = tl.load(dy + offset(y_strides, sample, group * filters + number, d, h, v), inside, 0.0)
        source, sd, sh, sw = split(term[:, None], taps)
        weights = w + offset(w_strides, group * filters + source, own, sd, sh, sw)
        right = tl.load(weights, (source < filters) & (own < channels), 0.0)
        total = tl.dot(left.to(tl.float32), right.to(tl.float32), total, input_precision="ieee")
    if bias is not None:
        total += tl.load(bias + group * channels + own, own < channels).to(tl.float32)
    target = dx + offset(x_strides, sample, group * channels + own, xd, xh, xw)
    tl.store(target, total, (pixel < pixels) & (own < channels))


@nnbench.kernel(OPERATION, name="starter", dtypes=["f16", "bf16", "f32"])
def launch(dy, w, bias, dx, c, k, groups, layout, **keys):
    dx, w, dy = volumes = [as_volume(tensor, layout) for tensor in (dx, w, dy)]
    shapes = [each.stride() for each in volumes] + [tuple(each.shape[2:]) for each in volumes]
    pixels = dx.numel() // c
    grid = (triton.cdiv(pixels, 64) * groups * triton.cdiv(c // groups, 16),)
    gather[grid](dx, w, bias, dy, *shapes, *window_of(keys), pixels, groups, c // groups, k // groups)
