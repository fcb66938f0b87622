from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from nnbench.peers.tensors import at_least_f32, product_in_f32

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda z: z,
    "relu": torch.relu,
    "leaky-relu": partial(functional.leaky_relu, negative_slope=0.01),
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}


class Layer(NamedTuple):
    weight: Tensor
    bias: Tensor | None
    activation: Callable[[Tensor], Tensor]


def layers_of(w: Tensor, b: Tensor | None, keys: dict[str, Any]) -> list[Layer]:
    """Views of the flat parameters."""
    if keys.get("align"):
        raise NotImplementedError("PyTorch has no padded parameters")
    widths = [keys["inputs"], *[keys["width"]] * keys["hidden"], keys["outputs"]]
    shapes = list(pairwise(widths))
    weights = [
        flat.view(inputs, outputs).T if keys["weights"] == "column" else flat.view(outputs, inputs)
        for flat, (inputs, outputs) in zip(w.split([a * b for a, b in shapes]), shapes, strict=True)
    ]
    biases = [None] * len(shapes) if b is None else b.split(widths[1:])
    names = [*[keys["activation"]] * keys["hidden"], keys["last"]]
    return [
        Layer(weight, bias, ACTIVATIONS[name])
        for weight, bias, name in zip(weights, biases, names, strict=True)
    ]


def infer(x: Tensor, w: Tensor, b: Tensor | None, **keys: Any) -> Tensor:
    for weight, bias, activation in layers_of(w, b, keys):
        x = activation(functional.linear(x, weight, bias))
    return x


def train(x: Tensor, w: Tensor, b: Tensor | None, target: Tensor, **keys: Any) -> dict[str, Tensor | None]:
    """Autograd gives the deltas. Its own gradients of the weights would be in their dtype, and not in f32."""
    inputs, sums = [], []
    for weight, bias, activation in layers_of(w, b, keys):
        inputs.append(x.detach())
        sums.append(functional.linear(x, weight, bias).requires_grad_())
        x = activation(sums[-1])
    residual = at_least_f32(x.detach()) - target
    # The deltas are scaled last, since they would underflow f16.
    deltas = torch.autograd.grad(x, sums, residual.to(x.dtype))
    scale = 2 / residual.numel()
    pairs = zip(inputs, deltas, strict=True)
    dw = [product_in_f32(a.T, d) if keys["weights"] == "column" else product_in_f32(d.T, a) for a, d in pairs]
    return {
        "loss": residual.square().mean(),
        "dw": torch.cat([matrix.flatten() for matrix in dw]) * scale,
        "db": None if b is None else torch.cat([d.sum(0, dtype=residual.dtype) for d in deltas]) * scale,
    }
