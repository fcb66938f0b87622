from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from nnbench.peers.tensors import as_stored, channels_first


class Geometry(NamedTuple):
    stride: list[int]
    padding: list[int]
    dilation: list[int]
    # PyTorch pads both ends alike, so the rest is a copy. As `pad` takes it: the last axis first.
    uneven: list[int]


def geometry_of(tensor: Tensor, keys: dict[str, Any]) -> Geometry:
    axes = "dhw"[2 - tensor.ndim :]
    stride, dilation, before, after = (
        [keys[f"{key}_{axis}"] for axis in axes] for key in ("stride", "dilation", "pad", "pad_end")
    )
    padding = [min(ends) for ends in zip(before, after, strict=True)]
    uneven = [end[axis] - padding[axis] for axis in reversed(range(len(axes))) for end in (before, after)]
    return Geometry(stride, padding, dilation, uneven)


def padded(x: Tensor, uneven: list[int]) -> Tensor:
    return functional.pad(x, uneven) if any(uneven) else x


def convolution(x: Tensor, w: Tensor, bias: Tensor | None, groups: int, layout: str, **keys: Any) -> Tensor:
    stride, padding, dilation, uneven = geometry_of(x, keys)
    convolve = functional.conv3d if x.ndim == 5 else functional.conv2d
    x, w = channels_first(x, layout), channels_first(w, layout)
    return as_stored(convolve(padded(x, uneven), w, bias, stride, padding, dilation, groups), layout)


def gradients(dy: Tensor, x: Tensor, w: Tensor, geometry: Geometry, groups: int, wanted: list[bool]) -> Any:
    """What autograd calls, for those of x, w and the bias that are wanted."""
    return torch.ops.aten.convolution_backward(
        dy, x, w, [len(w)], *geometry[:3], False, [0] * len(geometry.stride), groups, wanted
    )


def input_gradient(
    dy: Tensor, w: Tensor, bias: Tensor | None, n: int, c: int, groups: int, layout: str, **keys: Any
) -> Tensor:
    geometry = geometry_of(dy, keys)
    extra = [sum(ends) for ends in zip(geometry.uneven[-2::-2], geometry.uneven[::-2], strict=True)]
    size = [keys[f"in_{axis}"] + more for axis, more in zip("dhw"[2 - dy.ndim :], extra, strict=True)]
    x = channels_first(dy.new_empty([n, *size, c] if layout == "last" else [n, c, *size]), layout)
    dx = gradients(
        channels_first(dy, layout), x, channels_first(w, layout), geometry, groups, [True, False, False]
    )[0]
    dx = padded(dx, [-end for end in geometry.uneven])
    return as_stored(dx if bias is None else dx + bias.view(-1, *[1] * len(size)), layout)


def weight_gradient(
    x: Tensor, dy: Tensor, c: int, k: int, groups: int, bias: int, layout: str, **keys: Any
) -> dict[str, Tensor | None]:
    geometry = geometry_of(dy, keys)
    taps = [keys[f"filter_{axis}"] for axis in "dhw"[2 - dy.ndim :]]
    w = channels_first(
        x.new_empty([k, *taps, c // groups] if layout == "last" else [k, c // groups, *taps]), layout
    )
    x = padded(channels_first(x, layout), geometry.uneven)
    _, dw, dbias = gradients(channels_first(dy, layout), x, w, geometry, groups, [False, True, bool(bias)])
    return {"dw": as_stored(dw, layout), "dbias": dbias if bias else None}
