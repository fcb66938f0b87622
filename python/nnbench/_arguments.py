"""Gives a function a case's tensors and keys by name, and names what it returns."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

# As `nnbench list --json` describes one.
Case = Mapping[str, Any]


class OutputError(Exception):
    """What a function returned cannot be its output. The verdict is `fail`."""


def parse_key(text: str) -> int | float | tuple[int, ...] | str:
    if re.fullmatch(r"\d+(x\d+)+", text):
        return tuple(int(size) for size in text.split("x"))
    try:
        number = float(text)
    except ValueError:
        return text
    return int(text) if text.lstrip("-").isdigit() else number


def values_of(case: Case) -> dict[str, Any]:
    """All that a function may ask for, but the tensors that the case has."""
    values = {
        name: int(value) if float(value).is_integer() else value for name, value in case["values"].items()
    }
    # A key that is `auto` keeps the number that the operation has worked out for it.
    values |= {name: parse_key(text) for name, text in case["parameters"].items() if text not in ("", "auto")}
    return values | {"layout": case["layout"]} | dict.fromkeys(case["absent_tensors"])


def arguments_for(function: Callable[..., Any], case: Case, offered: Mapping[str, Any]) -> dict[str, Any]:
    """Those that it names. `**rest` gets the others, but no output: naming one promises to write it."""
    available = values_of(case) | dict(offered)
    outputs = {tensor["name"] for tensor in case["tensors"] if tensor["role"] == "output"}
    arguments: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            arguments |= {other: value for other, value in available.items() if other not in outputs}
        elif name in available:
            is_real = parameter.annotation in (float, "float") and isinstance(available[name], int)
            arguments[name] = float(available[name]) if is_real else available[name]
    return arguments


def name_outputs(returned: object, expected: Sequence[str]) -> dict[str, Any]:
    """`expected` are the outputs that the function did not take as parameters."""
    if isinstance(returned, Mapping):
        named = {name: value for name, value in returned.items() if value is not None}
    elif returned is None or not expected:
        # A function that writes its outputs may return anything, such as the handle of a launch.
        named = {}
    elif isinstance(returned, tuple | list) or len(expected) > 1:
        raise OutputError(
            f"it returned a {type(returned).__name__}; return a dict with {', '.join(expected)}, "
            "or name in `omits` those that it does not compute"
        )
    else:
        named = {expected[0]: returned}
    if missing := [name for name in expected if name not in named]:
        raise OutputError(f"it neither takes nor returns {', '.join(missing)}")
    return named
