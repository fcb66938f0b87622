"""How a peer's function is run."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from nnbench._torch_compile import compile_every_case

# The peers promise f32 sums of unrounded factors.
SETTINGS: list[tuple[object, str, bool]] = [
    (torch.backends.cudnn, "benchmark", True),
    (torch.backends.cudnn, "allow_tf32", False),
    (torch.backends.cuda.matmul, "allow_tf32", False),
    (torch.backends.cuda.matmul, "allow_fp16_reduced_precision_reduction", False),
    (torch.backends.cuda.matmul, "allow_bf16_reduced_precision_reduction", False),
]


def with_peer_settings(function: Callable[..., Any]) -> Callable[..., Any]:
    """Only during the call: a user's kernel in the same worker must run as it would with no peer."""

    @functools.wraps(function)
    def call(**arguments: Any) -> Any:
        changed = [(owner, name, value) for owner, name, value in SETTINGS if getattr(owner, name) != value]
        for owner, name, value in changed:
            setattr(owner, name, value)
        try:
            return function(**arguments)
        finally:
            for owner, name, value in changed:
                setattr(owner, name, not value)

    return call


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.cache
    def optimised() -> Any:
        made = torch.compile(function, dynamic=False)
        compile_every_case()
        return made

    return functools.wraps(function)(lambda **arguments: optimised()(**arguments))
