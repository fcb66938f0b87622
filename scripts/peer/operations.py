"""nnbench's operations as a PyTorch user would write them. The same code is timed and checked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from peer.cases import Case

Tensors = dict[str, Tensor]


@dataclass
class Work:
    # What torch.compile is given.
    forward: Callable[[], Any]
    # Turns the timed result into nnbench's output tensors. It is not timed.
    outputs: Callable[[Any], Tensors]
    # Timed after `forward`.
    backward: Callable[[Any], Any] = lambda result: result
    # What eager mode runs instead of `forward`, where PyTorch has a fused kernel.
    fused: Callable[[], Any] | None = None

    def runner(self, mode: str) -> Callable[[], Any]:
        """The mode is eager, compile, or plain for what compile would be given."""
        forward = self.fused if mode == "eager" and self.fused else self.forward
        if mode == "compile":
            torch.compiler.reset()
            forward = torch.compile(forward, dynamic=False, fullgraph=True)
        return lambda: self.backward(forward())


def channels_first(case: Case, tensor: Tensor) -> Tensor:
    """A view with PyTorch's order of axes. The memory keeps the case's layout."""
    return tensor.movedim(-1, 1) if case.layout == "last" else tensor


def as_stored(case: Case, tensor: Tensor) -> Tensor:
    return tensor.movedim(1, -1) if case.layout == "last" else tensor


def convolution(axes: str, case: Case, given: Tensors) -> Work:
    stride, dilation, before, after = (
        [case.size(f"{key}_{axis}") for axis in axes] for key in ("stride", "dilation", "pad", "pad_end")
    )
    shared = [min(pair) for pair in zip(before, after, strict=True)]
    # The convolution pads both ends alike, so the rest is a copy. `pad` lists the last axis first.
    rest = [end[axis] - shared[axis] for axis in reversed(range(len(axes))) for end in (before, after)]
    x, w, bias = channels_first(case, given["x"]), channels_first(case, given["w"]), given.get("bias")
    convolve = functional.conv3d if len(axes) == 3 else functional.conv2d
    groups = case.size("groups")
    is_uneven = any(rest)
    return Work(
        lambda: convolve(
            functional.pad(x, rest) if is_uneven else x, w, bias, stride, shared, dilation, groups
        ),
        lambda y: {"y": as_stored(case, y)},
    )


def normalisation(case: Case, given: Tensors) -> Work:
    x, eps = channels_first(case, given["x"]), case.values["eps"]
    # PyTorch wants these in the dtype of x.
    gamma, beta = given["gamma"].to(x.dtype), given["beta"].to(x.dtype)
    if case.operation == "layernorm-swish":
        sets = x.shape[0]
        normalise = partial(functional.layer_norm, x, x.shape[1:], gamma, beta, eps)
    else:
        sets = x.shape[0] * case.size("groups")
        # functional.group_norm is this, but refuses a group of one element.
        normalise = partial(torch.group_norm, x, case.size("groups"), gamma, beta, eps)

    def outputs(y: Tensor) -> Tensors:
        variance, mean = torch.var_mean(x.reshape(sets, -1), dim=1, correction=0)
        return {"y": as_stored(case, y), "mean": mean, "rstd": torch.rsqrt(variance + eps)}

    return Work(lambda: functional.silu(normalise()), outputs)


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda z: z,
    "relu": torch.relu,
    "leaky-relu": partial(functional.leaky_relu, negative_slope=0.01),
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}


def perceptron(case: Case, given: Tensors) -> Work:
    is_training = case.operation == "mlp-train"
    by_column = case.parameters["weights"] == "column"
    widths = [case.size("inputs"), *[case.size("width")] * case.size("hidden"), case.size("outputs")]
    shapes = list(zip(widths[1:], widths, strict=False))
    activations = [ACTIVATIONS[case.parameters["activation"]]] * case.size("hidden")
    activations.append(ACTIVATIONS[case.parameters["last"]])

    def parameter(values: Tensor) -> Tensor:
        return values.clone().requires_grad_(is_training)

    weights = [
        parameter(flat.view(columns, rows).T if by_column else flat.view(rows, columns))
        for flat, (rows, columns) in zip(given["w"].split([a * b for a, b in shapes]), shapes, strict=True)
    ]
    biases = [parameter(flat) for flat in given["b"].split(widths[1:])] if "b" in given else []

    def infer() -> Tensor:
        values = given["x"]
        for layer, activation in enumerate(activations):
            values = activation(functional.linear(values, weights[layer], biases[layer] if biases else None))
        return values

    def loss() -> Tensor:
        wide = torch.promote_types(given["x"].dtype, torch.float32)
        return functional.mse_loss(infer().to(wide), given["target"].to(wide))

    def outputs(result: tuple[Tensor, ...]) -> Tensors:
        value, *gradients = result
        stored = [(matrix.T if by_column else matrix).flatten() for matrix in gradients[: len(weights)]]
        found = {"loss": value, "dw": torch.cat(stored)}
        return found | {"db": torch.cat(gradients[len(weights) :])} if biases else found

    if not is_training:
        return Work(infer, lambda y: {"y": y})
    return Work(loss, outputs, lambda value: (value.detach(), *torch.autograd.grad(value, weights + biases)))


def fused_optimizer(case: Case, given: Tensors) -> Callable[[], None] | None:
    """PyTorch has no Lion, and its fused Adam needs the state in the weights' dtype."""
    values, w, g = case.values, given["w"], given["g"]
    settings = {"lr": values["lr"], "weight_decay": values["decay"], "fused": True}
    if case.operation == "sgd":
        optimizer = torch.optim.SGD([w], **settings)
    elif case.operation == "adam" and w.dtype == given["m"].dtype:
        betas = (values["beta1"], values["beta2"])
        optimizer = torch.optim.AdamW([w], betas=betas, eps=values["eps"], capturable=w.is_cuda, **settings)
        steps_taken = torch.tensor(values["step"] - 1, dtype=torch.float32, device=w.device)
        optimizer.state[w] = {"step": steps_taken, "exp_avg": given["m"], "exp_avg_sq": given["v"]}
    else:
        return None

    def step() -> None:
        w.grad = g if values["grad_scale"] == 1 else g * values["grad_scale"]
        optimizer.step()

    return step


def optimizer_step(case: Case, given: Tensors) -> Work:
    values, rule, w = case.values, case.operation, given["w"]
    wide = torch.promote_types(w.dtype, torch.float32)

    def direction(g: Tensor) -> Tensor:
        if rule == "sgd":
            return g
        m, beta1, beta2 = given["m"], values["beta1"], values["beta2"]
        if rule == "lion":
            sign = torch.sign(beta1 * m + (1 - beta1) * g)
            m.mul_(beta2).add_(g, alpha=1 - beta2)
            return sign
        m.mul_(beta1).add_(g, alpha=1 - beta1)
        v = given["v"].mul_(beta2).addcmul_(g, g, value=1 - beta2)
        first, second = 1 - beta1 ** values["step"], 1 - beta2 ** values["step"]
        return m / first / (torch.sqrt(v / second) + values["eps"])

    def step() -> None:
        g = given["g"].to(wide)
        update = direction(g if values["grad_scale"] == 1 else g * values["grad_scale"])
        w.sub_(update.add(w, alpha=values["decay"]) if values["decay"] else update, alpha=values["lr"])

    return Work(step, lambda _: given, fused=fused_optimizer(case, given))


OPERATIONS: dict[str, Callable[[Case, Tensors], Work]] = {
    "conv3d": partial(convolution, "dhw"),
    "conv2d": partial(convolution, "hw"),
    "groupnorm-swish": normalisation,
    "layernorm-swish": normalisation,
    "mlp-infer": perceptron,
    "mlp-train": perceptron,
    "sgd": optimizer_step,
    "adam": optimizer_step,
    "lion": optimizer_step,
}


def make_work(case: Case, given: Tensors) -> Work:
    if case.operation not in OPERATIONS:
        raise NotImplementedError(f"there is no PyTorch version of {case.operation}")
    return OPERATIONS[case.operation](case, given)
