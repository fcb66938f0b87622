"""Conversions between the tensors of a case and those that PyTorch expects."""

import torch
from torch import Tensor


def channels_first(tensor: Tensor, layout: str) -> Tensor:
    """A view: the memory keeps the layout of the case."""
    return tensor.movedim(-1, 1) if layout == "last" else tensor


def as_stored(tensor: Tensor, layout: str) -> Tensor:
    return tensor.movedim(1, -1) if layout == "last" else tensor


def at_least_f32(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def product_in_f32(a: Tensor, b: Tensor) -> Tensor:
    if a.is_cuda and a.element_size() == 2:
        return (torch.mm if a.ndim == 2 else torch.bmm)(a, b, out_dtype=torch.float32)
    return at_least_f32(a) @ at_least_f32(b)
