"""Which axes of a traced function can vary, what they are called, and which sizes the trace holds for."""

import bisect
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sympy
import torch

from nnbench._errors import RequestError
from nnbench._export.function import TensorFunction, unused_name
from nnbench._export.trace import Axis, Traced

NAMES_BY_RANK = {
    1: ["count"],
    2: ["rows", "cols"],
    3: ["batch", "rows", "cols"],
    4: ["batch", "channels", "height", "width"],
    5: ["batch", "channels", "depth", "height", "width"],
}
# The multiples of a step on which a condition is tried.
FACTORS = [*range(1, 34), *(2**power + odd for power in range(6, 25) for odd in (0, 1))]


class Sizes(NamedTuple):
    """The multiples of `multiple`, from `least` on."""

    example: int
    least: int
    multiple: int

    def samples(self) -> list[int]:
        return [self.least + self.multiple * (factor - 1) for factor in FACTORS]


class Key(NamedTuple):
    name: str
    sizes: Sizes
    axes: list[Axis]


def candidate_axes(function: TensorFunction) -> set[Axis]:
    """An axis of size 1 may be broadcast. A module's filter size is a setting, as its stride is."""
    return {
        (name, axis)
        for name, example in function.examples.items()
        for axis, size in enumerate(example.shape)
        if size > 1 and (axis < 2 or name not in function.weights)
    }


def conditions_of(traced: Traced) -> list[Any]:
    """What the function's own code asked of the sizes, and the equalities that PyTorch relied on.

    PyTorch's other guards choose a memory layout or a backend, which the graph does not depend on.
    """

    def is_pytorchs(guard: Any) -> bool:
        file = getattr(guard.sloc.framework_loc, "filename", torch.__file__)
        return Path(file).is_relative_to(Path(torch.__file__).parent)

    shapes = next(iter(traced.inputs.values())).fake_mode.shape_env
    binding = [each for each in shapes.guards if isinstance(each.expr, sympy.Eq) or not is_pytorchs(each)]
    return [shapes.replace(each.expr) for each in binding]


def holds(conditions: Sequence[Any], sizes: Mapping[Any, int]) -> bool:
    values = {symbol: sympy.Integer(size) for symbol, size in sizes.items()}
    try:
        return all(condition.xreplace(values) is sympy.true for condition in conditions)
    except (ArithmeticError, AssertionError):
        return False


def widest_sizes(symbol: Any, examples: Mapping[Any, int], conditions: Sequence[Any]) -> Sizes | None:
    """While the other axes stay as in the example. None if it must stay so too."""
    own = [condition for condition in conditions if symbol in condition.free_symbols]
    example = examples[symbol]

    # A condition changes at its own numbers.
    marks = {
        int(abs(number)) + near for each in own for number in each.atoms(sympy.Integer) for near in (-1, 0, 1)
    }

    def admits(size: int) -> bool:
        return holds(own, {**examples, symbol: size})

    def admits_all(sizes: Sizes) -> bool:
        marked = [size for size in marks if size >= sizes.least and size % sizes.multiple == 0]
        return all(map(admits, [*marked, *sizes.samples()]))

    for multiple in sympy.divisors(example):
        candidates = range(multiple, example + 1, multiple)
        first = bisect.bisect_left(candidates, True, hi=len(candidates) - 1, key=admits)
        for least in (candidates[first], example):
            if admits_all(sizes := Sizes(example, least, multiple)):
                return sizes
    return None


def varying_axes(traced: Traced, function: TensorFunction) -> dict[Any, tuple[Sizes, list[Axis]]]:
    """By PyTorch's symbol, in the order of the inputs."""
    expressions = {
        (name, axis): size.node.expr
        for name, value in traced.inputs.items()
        for axis, size in enumerate(value.shape)
        if isinstance(size, torch.SymInt) and size.node.expr.free_symbols
    }
    examples = {
        expression: function.examples[name].shape[axis]
        for (name, axis), expression in expressions.items()
        if expression.is_Symbol
    }
    conditions = conditions_of(traced)
    # An input's axis is a number or a key, and never a formula of keys.
    fixed = {symbol for each in expressions.values() if not each.is_Symbol for symbol in each.free_symbols}
    found = {symbol: widest_sizes(symbol, examples, conditions) for symbol in examples if symbol not in fixed}
    ranges = {symbol: sizes for symbol, sizes in found.items() if sizes is not None}
    for condition in conditions:
        symbols = [symbol for symbol in ranges if symbol in condition.free_symbols]
        corners = itertools.product(*(ranges[symbol].samples()[:3] for symbol in symbols))
        if not all(holds([condition], examples | dict(zip(symbols, each, strict=True))) for each in corners):
            ranges = {symbol: sizes for symbol, sizes in ranges.items() if symbol not in symbols}
    return {
        symbol: (sizes, [axis for axis, expression in expressions.items() if expression == symbol])
        for symbol, sizes in ranges.items()
    }


def default_name(axis: Axis, function: TensorFunction) -> str:
    """The first input's axes go by their usual names, and others after their tensors too."""
    tensor, position = axis
    rank = function.examples[tensor].ndim
    usual = NAMES_BY_RANK.get(min(rank, 2) if tensor in function.weights else rank)
    name = usual[position] if usual else f"axis{position}"
    return name if tensor == next(iter(function.examples)) else f"{tensor.lower()}_{name}"


def name_keys(
    varying: Sequence[tuple[Sizes, list[Axis]]], function: TensorFunction, given: Mapping[Axis, str]
) -> list[Key]:
    """Axes that were given one name become one key."""
    keys: dict[str, Key] = {}
    for sizes, axes in varying:
        names = sorted({given[axis] for axis in axes if axis in given})
        if len(names) > 1:
            raise RequestError(f"the axes {' and '.join(names)} must be of one size, so give them one name")
        taken = [*function.examples, *given.values(), *keys]
        name = names[0] if names else unused_name(default_name(axes[0], function), taken)
        if earlier := keys.get(name):
            if earlier.sizes.example != sizes.example:
                raise RequestError(
                    f"{name} is both {earlier.sizes.example} and {sizes.example} in the examples"
                )
            multiple = int(sympy.ilcm(earlier.sizes.multiple, sizes.multiple))
            sizes, axes = (
                Sizes(sizes.example, max(earlier.sizes.least, sizes.least), multiple),
                earlier.axes + axes,
            )
        keys[name] = Key(name, sizes, axes)
    for (tensor, position), name in given.items():
        if name not in keys or (tensor, position) not in keys[name].axes:
            size = function.examples[tensor].shape[position]
            cause = (
                "an example of size 1 may be a broadcast"
                if size == 1
                else f"the function needs it to be {size}"
            )
            raise RequestError(f"axis {position} of {tensor} cannot be the key {name}: {cause}")
    return list(keys.values())
