from typing import Any, NamedTuple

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
