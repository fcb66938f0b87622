from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda z: z,
    "relu": torch.relu,
    "swish": functional.silu,
    "gelu": functional.gelu,
    "gelu-tanh": partial(functional.gelu, approximate="tanh"),
}


def matmul(a: Tensor, b: Tensor, bias: Tensor | None, a_order: str, b_order: str, activation: str) -> Tensor:
    a, b = a.mT if a_order == "column" else a, b.mT if b_order == "column" else b
    if len(a) == 1:
        return ACTIVATIONS[activation](functional.linear(a, b[0].T, bias))
    return ACTIVATIONS[activation](a @ b if bias is None else torch.baddbmm(bias, a, b))
