"""The parameters' gradients are f32, and PyTorch gives them so only if all of the work is in f32."""

import torch
from torch import Tensor

from nnbench.peers.tensors import as_stored, at_least_f32, channels_first

aten = torch.ops.aten
Gradients = dict[str, Tensor | None]


def before_activation(dy: Tensor, normal: Tensor, gamma: Tensor | None, beta: Tensor | None) -> Tensor:
    """The gradient of swish's argument. The channels are the second axis."""
    along_channels = [-1, *[1] * (normal.ndim - 2)]
    z = normal if gamma is None else normal * gamma.view(along_channels)
    gradient: Tensor = aten.silu_backward(dy, z if beta is None else z + beta.view(along_channels))
    return gradient


def layernorm(
    dy: Tensor,
    x: Tensor,
    gamma: Tensor | None,
    beta: Tensor | None,
    mean: Tensor,
    rstd: Tensor,
    affine: str,
    activation: str,
) -> Gradients:
    delta, wide, mean, rstd = at_least_f32(dy), at_least_f32(x), mean.view(-1, 1), rstd.view(-1, 1)
    if activation == "swish":
        delta = before_activation(delta, (wide - mean) * rstd, gamma, beta)
    weight = None if gamma is None else at_least_f32(gamma)
    wanted = [True, affine != "none", affine == "both"]
    # The bias gives only the shape of its gradient.
    dx, dgamma, dbeta = aten.native_layer_norm_backward(
        delta, wide, x.shape[1:], mean, rstd, weight, weight, wanted
    )
    return {"dx": dx.to(x.dtype), "dgamma": dgamma, "dbeta": dbeta}


def rmsnorm(dy: Tensor, x: Tensor, gamma: Tensor | None, rstd: Tensor, activation: str) -> Gradients:
    delta, normal = at_least_f32(dy), x * rstd.view(-1, 1)
    if activation == "swish":
        delta = before_activation(delta, normal, gamma, None)
    scaled = delta if gamma is None else delta * gamma
    dx = rstd.view(-1, 1) * (scaled - normal * (scaled * normal).mean(1, keepdim=True))
    return {"dx": dx.to(x.dtype), "dgamma": None if gamma is None else (delta * normal).sum(0)}


def groupnorm(
    dy: Tensor,
    x: Tensor,
    gamma: Tensor | None,
    beta: Tensor | None,
    mean: Tensor,
    rstd: Tensor,
    n: int,
    c: int,
    groups: int,
    affine: str,
    activation: str,
    layout: str,
) -> Gradients:
    delta, wide = (at_least_f32(channels_first(each, layout)).contiguous() for each in (dy, x))
    mean, rstd = mean.view(n, groups), rstd.view(n, groups)
    if activation == "swish":
        normal = (wide.view(n, groups, -1) - mean[..., None]) * rstd[..., None]
        delta = before_activation(delta, normal.view_as(wide), gamma, beta)
    weight = None if gamma is None else at_least_f32(gamma)
    wanted = [True, affine != "none", affine == "both"]
    pixels = x.numel() // (n * c)
    dx, dgamma, dbeta = aten.native_group_norm_backward(
        delta, wide, mean, rstd, weight, n, c, pixels, groups, wanted
    )
    return {"dx": as_stored(dx.to(x.dtype), layout), "dgamma": dgamma, "dbeta": dbeta}
