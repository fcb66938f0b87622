"""The kernels that `--peer torch` adds."""

from collections.abc import Callable
from typing import Any

from nnbench._formats import ALL_DTYPES
from nnbench._kernel import PEER_KEYS, Kernel, declare
from nnbench.peers import attention, conv, matmul, mlp, norm, norm_backward, optim
from nnbench.peers.running import compiled, with_peer_settings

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


# Where eager PyTorch passes results between kernels in the case's dtype: the function as its users write it,
# and the cases in which it rounds so. torch.compile keeps such results in f32.
ROUNDING: dict[str, tuple[Callable[..., Any], str]] = {
    "softmax": (norm.unfused_softmax, "scale != 1"),
    "layernorm-swish": (norm.unfused_layernorm_swish, "1"),
}


def peer_kernels(name: str) -> list[Kernel[..., Any]]:
    """`name` is torch.eager or torch.compile. Of those for an operation, the first that takes a case runs."""

    def peer(operation: str, function: Callable[..., Any], **keys: Any) -> Kernel[..., Any]:
        declaration = declare(function, name, operation, "torch", f"--peer {name}", PEER_KEYS | keys)
        return Kernel(
            with_peer_settings(compiled(function) if name == "torch.compile" else function), declaration
        )

    kernels = []
    for operation, function in FUNCTIONS.items():
        if name == "torch.eager" and operation in ROUNDING:
            unfused, when = ROUNDING[operation]
            kernels += [
                peer(operation, unfused, when=when, dtypes=[each], intermediates=each)
                for each in ALL_DTYPES
                if each != "f32"
            ]
        kernels.append(peer(operation, function))
    return kernels
