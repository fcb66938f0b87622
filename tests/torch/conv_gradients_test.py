import torch
from crosscheck import check_references

from nnbench.peers import conv

SHAPES = [
    "conv2d-{} n=2 c=6 k=4 size=9x8 filter=3x2 stride=2x3 pad=2:0x3 dilation=3x2 groups=2 bias=1",
    "conv2d-{} n=3 c=70 k=70 size=20x19 filter=5x5 stride=2x2 pad=2 dilation=2x1 groups=70 layout=last",
    "conv2d-{} n=1 c=180 k=260 size=2x3 filter=2x3 pad=1",
    "conv3d-{} n=2 c=3 k=4 size=4x5x60 filter=2x3x1 stride=1x2x3 pad=0:1x1x0 dilation=2x1x1 bias=1",
]


def zeros(outer, channels, stem, like, layout, keys):
    spatial = [keys[f"{stem}_{axis}"] for axis in "dhw"[2 - like.ndim :]]
    shape = [outer, channels, *spatial] if layout == "first" else [outer, *spatial, channels]
    return torch.zeros(shape, dtype=like.dtype, requires_grad=True)


def test_dgrad():
    def dgrad(dy, w, bias, layout, **keys):
        x = zeros(keys["n"], keys["c"], "in", dy, layout, keys)
        (dx,) = torch.autograd.grad(conv.convolution(x, w, None, layout=layout, **keys), x, dy)
        if bias is None:
            return dx
        return dx + (bias if layout == "last" else bias.reshape(-1, *[1] * (dy.ndim - 2)))

    check_references(dgrad, *(shape.format("dgrad") for shape in SHAPES), kernel="vulkan.direct")


def test_wgrad():
    def wgrad(x, dy, layout, **keys):
        has_bias = keys.pop("bias")
        w = zeros(keys["k"], keys["c"] // keys["groups"], "filter", x, layout, keys)
        bias = torch.zeros(keys["k"], dtype=x.dtype, requires_grad=True)
        dw, dbias = torch.autograd.grad(conv.convolution(x, w, bias, layout=layout, **keys), (w, bias), dy)
        return {"dw": dw, "dbias": dbias if has_bias else None}

    check_references(wgrad, *(shape.format("wgrad") for shape in SHAPES), kernel="vulkan.direct")
