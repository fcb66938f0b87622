"""Triton's interpreter, which runs Triton kernels on a CPU device."""

import functools
import importlib
import importlib.util
import os
import warnings
from collections.abc import Callable
from typing import Any

# Where it does arithmetic.
METHODS = {
    "InterpreterBuilder": ("binary_op", "unary_op", "create_dot", "create_fma"),
    "ReduceOps": ("apply_impl",),
    "ScanOps": ("apply_impl",),
}


def use_interpreter() -> None:
    """Before Triton is imported."""
    os.environ["TRITON_INTERPRET"] = "1"
    # On a GPU an overflow is silent, and the checks judge what comes of it.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module="triton.runtime.interpreter")


def refusing_bf16(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        values = [item for each in arguments for item in (each if isinstance(each, tuple) else (each,))]
        if any(str(getattr(each, "dtype", "")) == "bf16" for each in values):
            raise NotImplementedError("Triton's interpreter has no bf16 arithmetic; use a GPU")
        return method(*arguments, **keywords)

    return call


@functools.cache
def refuse_bf16_arithmetic() -> None:
    """It computes on the bits of bf16 numbers as if they were integers, so a right kernel would fail."""
    if importlib.util.find_spec("triton") is None:
        return
    interpreter = importlib.import_module("triton.runtime.interpreter")
    for class_name, names in METHODS.items():
        owner = getattr(interpreter, class_name, None)
        for name in (name for name in names if hasattr(owner, name)):
            setattr(owner, name, refusing_bf16(getattr(owner, name)))
