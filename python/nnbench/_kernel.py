"""The decorator, which describes a function as a manifest describes a shader."""

import functools
import inspect
import json
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, ParamSpec, TypeVar, get_args

from nnbench._collection import find_caller
from nnbench._formats import ALL_DTYPES, DEFAULT_DTYPES
from nnbench._operation import Operation

Arrays = Literal["torch", "cupy", "numpy"]
Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

# Which of PyTorch's kernels give the same bits twice depends on the shape and on the release.
PEER_KEYS: dict[str, Any] = {"dtypes": ALL_DTYPES, "deterministic": False}


@dataclass(frozen=True)
class Declaration:
    """All that planning needs, so that it imports none of the function's libraries."""

    name: str
    operation: str
    arrays: Arrays
    origin: str
    keys: dict[str, Any]
    parameters: list[str]
    required: list[str]

    def manifest(self) -> str:
        keys = {"name": self.name, "op": self.operation} | self.keys
        return "".join(f"{to_toml(key)} = {to_toml(value)}\n" for key, value in keys.items())


class Kernel(Generic[Parameters, Returned]):
    """A function that nnbench can run. Calling it calls the function."""

    def __init__(
        self,
        function: Callable[Parameters, Returned],
        declaration: Declaration,
        operation: Operation | None = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.declaration = declaration
        #: If it is for an operation of your own.
        self.operation = operation

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        return self.function(*arguments, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.function, self.declaration)

    def __repr__(self) -> str:
        return f"<kernel user.{self.declaration.name} for {self.declaration.operation}>"


def to_toml(value: object) -> str:
    """Python's library only reads TOML. Its scalars are JSON's, though."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{to_toml(key)} = {to_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, numbers.Real):
        return str(value)
    if isinstance(value, Sequence):
        return "[" + ", ".join(map(to_toml, value)) + "]"
    raise TypeError(f"a kernel's keys take strings, numbers, lists and dicts, not {value!r}")


def declare(
    function: Callable[..., Any], name: str, operation: str, arrays: Arrays, origin: str, keys: dict[str, Any]
) -> Declaration:
    if hasattr(function, "fn") and hasattr(function, "__getitem__"):
        raise TypeError(f"{name} is a Triton kernel: decorate the function that launches it")
    named = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    if any(parameter.kind is parameter.POSITIONAL_ONLY for parameter in named):
        raise TypeError(f"{name} has positional-only parameters, and tensors and keys are passed by name")
    required = [parameter.name for parameter in named if parameter.default is parameter.empty]
    declaration = Declaration(name, operation, arrays, origin, keys, [each.name for each in named], required)
    declaration.manifest()
    return declaration


def kernel(
    operation: str | Operation,
    *,
    name: str | None = None,
    arrays: Arrays = "torch",
    dtypes: Sequence[str] | None = None,
    **keys: Any,
) -> Callable[[Callable[Parameters, Returned]], Kernel[Parameters, Returned]]:
    """Makes a function a kernel for `operation`, reported as user.NAME.

    The function names the tensors and keys that it wants. It writes the outputs that it takes, and returns
    the others: in a dict, or the only one bare. `dtypes` are f16 and f32 by default, and bf16 too for an
    operation whose examples have it. `keys` are a manifest's, such as `when`, `layouts`, `accumulate`,
    `deterministic`, `tune`, `tensor`, `views`, `omits` and `workspace`.
    """
    if not isinstance(operation, str | Operation):
        raise TypeError('give the operation: a name such as "rmsnorm", or the result of nnbench.operation')
    own = operation if isinstance(operation, Operation) else None
    operation_name = operation if isinstance(operation, str) else operation.name
    if dtypes is None:
        dtypes = [each for each in ALL_DTYPES if each in DEFAULT_DTYPES or (own and each == own.dtype)]
    if arrays not in get_args(Arrays):
        raise ValueError(f"arrays is {arrays!r}; the choices are {', '.join(get_args(Arrays))}")
    keys = {key: value for key, value in keys.items() if value is not None}
    keys["dtypes"] = [dtypes] if isinstance(dtypes, str) else dtypes
    origin, collected = find_caller()

    def decorate(function: Callable[Parameters, Returned]) -> Kernel[Parameters, Returned]:
        own_name = name or getattr(function, "__name__", type(function).__name__).strip("<>")
        made = Kernel(function, declare(function, own_name, operation_name, arrays, origin, keys), own)
        collected.append(made)
        return made

    return decorate
