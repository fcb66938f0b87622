"""The decorator, which describes a function as a manifest describes a shader."""

import functools
import inspect
import json
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, ParamSpec, TypeVar, get_args

Arrays = Literal["torch", "cupy", "numpy"]
Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

# The list that `--kernel` puts among a file's globals before it runs the file.
COLLECTED = "__nnbench_kernels__"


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

    def __init__(self, function: Callable[Parameters, Returned], declaration: Declaration) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.declaration = declaration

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
    operation: str,
    *,
    name: str | None = None,
    arrays: Arrays = "torch",
    dtypes: Sequence[str] = ("f16", "f32"),
    **keys: Any,
) -> Callable[[Callable[Parameters, Returned]], Kernel[Parameters, Returned]]:
    """Makes a function a kernel for `operation`, reported as user.NAME.

    The function names the tensors and keys that it wants. It writes the outputs that it takes, and returns
    the others: in a dict, or the only one bare. `keys` are a manifest's, such as `when`, `layouts`,
    `accumulate`, `deterministic`, `tune`, `tensor`, `views`, `omits` and `workspace`.
    """
    if not isinstance(operation, str):
        raise TypeError('name the operation: @nnbench.kernel("rmsnorm")')
    if arrays not in get_args(Arrays):
        raise ValueError(f"arrays is {arrays!r}; the choices are {', '.join(get_args(Arrays))}")
    keys = {key: value for key, value in keys.items() if value is not None}
    keys["dtypes"] = [dtypes] if isinstance(dtypes, str) else dtypes
    callers = inspect.stack(0)[1:]
    origin = f"{callers[0].filename}:{callers[0].lineno}"
    running_module = next((caller.frame.f_globals for caller in callers if caller.function == "<module>"), {})
    collected = running_module.get(COLLECTED, [])

    def decorate(function: Callable[Parameters, Returned]) -> Kernel[Parameters, Returned]:
        own_name = name or getattr(function, "__name__", type(function).__name__).strip("<>")
        made = Kernel(function, declare(function, own_name, operation, arrays, origin, keys))
        collected.append(made)
        return made

    return decorate
