import math

import torch
from torch import Tensor
from torch.nn import functional

from nnbench.peers.tensors import as_stored, at_least_f32, channels_first


def group_norm(
    x: Tensor, gamma: Tensor | None, beta: Tensor | None, groups: int, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """What `functional.group_norm` calls, which also gives the statistics."""
    samples, channels, *size = x.shape
    y, mean, rstd = torch.native_group_norm(
        x.contiguous(), gamma, beta, samples, channels, math.prod(size), groups, eps
    )
    return y, mean, rstd


def unfused_layernorm_swish(x: Tensor, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return functional.silu(functional.layer_norm(x, x.shape[1:], gamma.to(x.dtype), beta.to(x.dtype), eps))


def layernorm_swish(x: Tensor, gamma: Tensor, beta: Tensor, eps: float) -> dict[str, Tensor]:
    y, mean, rstd = torch.native_layer_norm(at_least_f32(x), x.shape[1:], gamma, beta, eps)
    return {"y": functional.silu(y).to(x.dtype), "mean": mean, "rstd": rstd}


def groupnorm_swish(
    x: Tensor, gamma: Tensor, beta: Tensor, groups: int, eps: float, layout: str
) -> dict[str, Tensor]:
    y, mean, rstd = group_norm(at_least_f32(channels_first(x, layout)), gamma, beta, groups, eps)
    return {"y": as_stored(functional.silu(y).to(x.dtype), layout), "mean": mean, "rstd": rstd}


def layernorm(x: Tensor, gamma: Tensor | None, beta: Tensor | None, eps: float) -> Tensor:
    return functional.layer_norm(x, x.shape[1:], gamma, beta, eps)


def rmsnorm(x: Tensor, gamma: Tensor | None, eps: float) -> Tensor:
    return functional.rms_norm(x, x.shape[1:], gamma, eps)


def groupnorm(
    x: Tensor, gamma: Tensor | None, beta: Tensor | None, groups: int, eps: float, layout: str
) -> Tensor:
    """In f32, as under autocast. The 16-bit kernel rounds the mean to 16 bits, which no promise allows."""
    gamma, beta = (None if each is None else at_least_f32(each) for each in (gamma, beta))
    y = group_norm(at_least_f32(channels_first(x, layout)), gamma, beta, groups, eps)[0]
    return as_stored(y.to(x.dtype), layout)


def unfused_softmax(x: Tensor, scale: float, log: int) -> Tensor:
    logits = x if scale == 1 else x * scale
    return logits.log_softmax(1) if log else logits.softmax(1)


def softmax(x: Tensor, scale: float, log: int) -> Tensor:
    return unfused_softmax(x if scale == 1 else at_least_f32(x), scale, log).to(x.dtype)
