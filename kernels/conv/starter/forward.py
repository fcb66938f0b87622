# Operations: conv2d conv3d
# An implicit matrix product in f32. Each program makes 64 pixels of 16 filters, within one group.
import triton
import triton.language as tl

import nnbench

from .indexing import as_volume, offset, split, window_of, within

OPERATION = "conv2d"


@triton.jit
def convolve(
    x,
    w,
    bias,
    y,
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
    pixel = tile // across // groups * 64 + tl.arange(0, 64)[:, None]
    sample, od, oh, ow = split(pixel, outputs)
    terms = channels * taps[0] * taps[1] * taps[2]
    total = tl.zeros((64, 16), tl.float32)
    for start in range(0, terms, 32):
        term = start + tl.arange(0, 32).to(tl.int64)
        channel, td, th, tw = split(term[None, :], taps)
        d = od * stride[0] - pad[0] + td * dilation[0]
        h = oh * stride[1] - pad[1] + th * dilation[1]
        v = ow * stride[2] - pad[2] + tw * dilation[2]
        inside = (pixel < pixels) & (channel < channels) & within(inputs, d, h, v)
        left = tl.load(x + offset(x_strides, sample, group * channels + channel, d, h, v), inside, 0.0)
        source, sd, sh, sw = split(term[:, None], taps)
        weights = w + offset(w_strides, group * filters + own, source, sd, sh, sw)
        right = tl.load(weights, (source < channels) & (own < filters), 0.0)
        total = tl.dot(left.to(tl.float32), right.to(tl.float32), total, input_precision="ieee")
    if bias is not None:
        total += tl.load(bias + group * filters + own, own < filters).to(tl.float32)
    target = y + offset(y_strides, sample, group * filters + own, od, oh, ow)
    tl.store(target, total, (pixel < pixels) & (own < filters))


@nnbench.kernel(OPERATION, name="starter", dtypes=["f16", "bf16", "f32"])
def launch(x, w, bias, y, c, k, groups, layout, **keys):
    x, w, y = volumes = [as_volume(tensor, layout) for tensor in (x, w, y)]
    shapes = [each.stride() for each in volumes] + [tuple(each.shape[2:]) for each in volumes]
    pixels = y.numel() // k
    grid = (triton.cdiv(pixels, 64) * groups * triton.cdiv(k // groups, 16),)
    convolve[grid](x, w, bias, y, *shapes, *window_of(keys), pixels, groups, c // groups, k // groups)
