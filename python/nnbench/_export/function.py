"""A PyTorch function or module, as a function from named tensors to named tensors."""

import inspect
import keyword
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from nnbench._errors import RequestError
from nnbench._formats import TORCH_NAMES

# Words that mean something else in a case, or among a kernel's parameters.
RESERVED = frozenset({"dtype", "layout", "model", "name", "null", "op", "repeats", "stream", "workspace"})


def unused_name(wanted: str, taken: Iterable[str]) -> str:
    """An identifier that is close to `wanted`, and that the reader of graphs will leave as it is."""
    stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted)[-50:].strip("_") or "x"
    stem = f"layer{stem}" if stem[0].isdigit() else stem
    refused = {each.lower() for each in (*taken, *RESERVED, *keyword.kwlist)}
    name, number = stem, 1
    while name.lower() in refused:
        number += 1
        name = f"{stem}{number}"
    return name


def is_mask(buffer: Tensor) -> bool:
    """Random values in its place would make another function of it."""
    if buffer.ndim < 2 or buffer.is_meta:
        return False
    is_set = (buffer == 1) | (buffer <= -1e4)
    return bool(is_set.any() and (buffer == 0).any() and (is_set | (buffer == 0)).all())


def argument_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):
        # PyTorch's own functions have no signature.
        return ["x"] * count
    named = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return [*named, *["x"] * count][:count]


class TensorFunction:
    """A module's weights are among the tensors."""

    def __init__(
        self, function: Callable[..., Any], example_inputs: object, output_names: Sequence[str] | None = None
    ) -> None:
        if not callable(function):
            raise RequestError(f"a {type(function).__name__} is neither a function nor a module")
        self.function = function
        self.output_names = output_names
        #: The inputs and then the weights, as tensors with no data.
        self.examples: dict[str, Tensor] = {}
        self.device = torch.device("cpu")
        #: The module's own name for each weight.
        self.weights: dict[str, str] = {}
        #: The module's integer buffers and masks, which keep their values.
        self.constants: dict[str, Tensor] = {}
        self.name_arguments(example_inputs)
        if isinstance(function, torch.nn.Module):
            self.name_weights(function)
        floats = (each.dtype for each in self.examples.values() if each.is_floating_point())
        self.dtype = next(floats, torch.float32)

    def dtype_name(self) -> str:
        return next((name for name, own in TORCH_NAMES.items() if getattr(torch, own) == self.dtype), "f32")

    def add_input(self, wanted: str, example: Tensor) -> str:
        name = unused_name(wanted, self.examples)
        self.examples[name] = torch.empty(example.shape, dtype=example.dtype, device="meta")
        if not example.is_meta and not example.is_cpu:
            self.device = example.device
        return name

    def name_arguments(self, example_inputs: object) -> None:
        keywords = dict(example_inputs) if isinstance(example_inputs, Mapping) else {}
        is_sequence = isinstance(example_inputs, tuple | list)
        positional = [] if keywords else list(example_inputs) if is_sequence else [example_inputs]  # type: ignore[call-overload]
        stems = argument_names(self.function, len(positional))
        leaves, spec = pytree.tree_flatten_with_path((positional, keywords))
        # A tensor's name, or else None and the value.
        self.leaves: list[tuple[str | None, object]] = []
        for (kind, first, *rest), leaf in leaves:
            stem = stems[first.idx] if kind.idx == 0 else first.key
            is_tensor = isinstance(leaf, Tensor)
            name = self.add_input(stem + pytree.keystr(tuple(rest)), leaf) if is_tensor else None
            self.leaves.append((name, None if is_tensor else leaf))
        self.structure = pytree.tree_unflatten(range(len(leaves)), spec)
        if not self.examples:
            raise RequestError("the example inputs have no PyTorch tensor")

    def name_weights(self, module: torch.nn.Module) -> None:
        for own_name, parameter in module.named_parameters():
            self.weights[self.add_input(own_name, parameter)] = own_name
        for own_name, buffer in module.named_buffers():
            if buffer.is_floating_point() and not is_mask(buffer):
                self.weights[self.add_input(own_name, buffer)] = own_name
            else:
                self.constants[own_name] = buffer

    def __call__(self, tensors: Mapping[str, Tensor], constants: Mapping[str, Tensor]) -> dict[str, Tensor]:
        values = [value if name is None else tensors[name] for name, value in self.leaves]
        positional, keywords = pytree.tree_map(lambda index: values[index], self.structure)
        if not isinstance(self.function, torch.nn.Module):
            return self.name_outputs(self.function(*positional, **keywords))
        state = {own: tensors[name] for name, own in self.weights.items()} | dict(constants)
        return self.name_outputs(
            torch.func.functional_call(self.function, state, tuple(positional), keywords)
        )

    def name_outputs(self, returned: object) -> dict[str, Tensor]:
        leaves = [each for each in pytree.tree_flatten_with_path(returned)[0] if each[1] is not None]
        if not leaves or not all(isinstance(leaf, Tensor) for _, leaf in leaves):
            raise RequestError(f"it must return tensors, and it returns a {type(returned).__name__}")
        if self.output_names is not None and len(self.output_names) != len(leaves):
            raise RequestError(f"`outputs` has {len(self.output_names)} names for {len(leaves)} tensors")
        outputs: dict[str, Tensor] = {}
        for number, (path, leaf) in enumerate(leaves):
            if self.output_names is not None:
                wanted = self.output_names[number]
            elif path and not isinstance(path[0], pytree.SequenceKey):
                wanted = pytree.keystr(path)
            else:
                wanted = ("out" if "y" in self.examples else "y") + (str(number) if len(leaves) > 1 else "")
            name = unused_name(wanted, [*self.examples, *outputs])
            if self.output_names is not None and name != wanted:
                raise RequestError(f"an output cannot be called {wanted!r}: it is taken, or is no identifier")
            outputs[name] = leaf
        return outputs
