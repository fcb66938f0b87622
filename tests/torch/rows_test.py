"""The plain norms, their gradients, and softmax."""

import torch
from crosscheck import check_references

from nnbench.peers import norm, norm_backward
from nnbench.peers.tensors import as_stored, channels_first

GENERIC = "vulkan.generic"
GROUPS = "n=2 c=6 size=5x3 groups=3 layout=first|last"


# The forward peers leave out the statistics.
def layernorm(x, gamma, beta, eps):
    y, mean, rstd = torch.native_layer_norm(x, x.shape[1:], gamma, beta, eps)
    return {"y": y, "mean": mean, "rstd": rstd}


def rmsnorm(x, gamma, eps):
    return {"y": norm.rmsnorm(x, gamma, eps), "rstd": (x.square().mean(1) + eps).rsqrt()}


def groupnorm(x, gamma, beta, groups, eps, layout):
    y, mean, rstd = norm.group_norm(channels_first(x, layout), gamma, beta, groups, eps)
    return {"y": as_stored(y, layout), "mean": mean, "rstd": rstd}


def test_forward_norms():
    check_references(layernorm, "layernorm rows=5 cols=37 affine=both|scale|none", kernel=GENERIC)
    check_references(rmsnorm, "rmsnorm rows=5 cols=37 eps=0.5 affine=scale|none", kernel=GENERIC)
    check_references(groupnorm, f"groupnorm {GROUPS} affine=both|none", kernel=GENERIC)


def test_backward_norms():
    both = "activation=identity|swish"
    check_references(
        norm_backward.layernorm,
        f"layernorm-backward rows=5 cols=37 affine=both|scale|none {both}",
        kernel=GENERIC,
    )
    check_references(
        norm_backward.rmsnorm, f"rmsnorm-backward rows=5 cols=37 affine=scale|none {both}", kernel=GENERIC
    )
    check_references(
        norm_backward.groupnorm, f"groupnorm-backward {GROUPS} affine=both|none {both}", kernel=GENERIC
    )


def test_softmax():
    check_references(norm.softmax, "softmax rows=5 cols=37|1500 scale=0.3 log=0|1", kernel=GENERIC)
