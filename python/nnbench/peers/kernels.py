"""The kernels that `--peer torch` adds."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import torch

from nnbench._kernel import Kernel, declare
from nnbench.peers import attention, conv, matmul, mlp, norm, norm_backward, optim

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "conv2d": conv.convolution,
    "conv3d": conv.convolution,
    "conv2d-dgrad": conv.input_gradient,
    "conv3d-dgrad": conv.input_gradient,
    "conv2d-wgrad": conv.weight_gradient,
    "conv3d-wgrad": conv.weight_gradient,
    "matmul": matmul.matmul,
    "attention": attention.attention,
    "softmax": norm.softmax,
    "layernorm": norm.layernorm,
    "rmsnorm": norm.rmsnorm,
    "groupnorm": norm.groupnorm,
    "layernorm-backward": norm_backward.layernorm,
    "rmsnorm-backward": norm_backward.rmsnorm,
    "groupnorm-backward": norm_backward.groupnorm,
    "layernorm-swish": norm.layernorm_swish,
    "groupnorm-swish": norm.groupnorm_swish,
    "mlp-infer": mlp.infer,
    "mlp-train": mlp.train,
    "sgd": optim.sgd,
    "adam": optim.adam,
    "lion": optim.lion,
}


def configure() -> None:
    """The peers promise f32 sums of unrounded factors."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.cache
    def optimised() -> Any:
        config = importlib.import_module("torch._dynamo").config
        # Each case is compiled anew. Past these limits it would run eagerly, under the compiler's name.
        config.recompile_limit = config.accumulated_recompile_limit = 1 << 20
        return torch.compile(function, dynamic=False)

    return functools.wraps(function)(lambda **arguments: optimised()(**arguments))


def peer_kernels(name: str) -> list[Kernel[..., Any]]:
    """`name` is torch.eager or torch.compile."""
    configure()
    # Which of its kernels give the same bits twice depends on the shape and on the release.
    keys = {"dtypes": ["f16", "bf16", "f32"], "deterministic": False}
    return [
        Kernel(
            compiled(function) if name == "torch.compile" else function,
            declare(function, name, operation, "torch", f"--peer {name}", keys),
        )
        for operation, function in FUNCTIONS.items()
    ]
