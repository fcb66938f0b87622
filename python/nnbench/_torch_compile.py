"""Functions under `torch.compile`, in a worker."""

import importlib
import inspect
import sys
from typing import Any


def compile_every_case() -> None:
    """After eight shapes it would run eagerly, and that time would pass for the compiler's."""
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.config.recompile_limit = dynamo.config.accumulated_recompile_limit = 1 << 20


def compile_again(function: object, keywords: dict[str, Any]) -> Any:
    return importlib.import_module("torch").compile(function, **keywords)


def is_compiled(value: Any) -> bool:
    """`functools.wraps` copies the attributes of such a function to any that wraps it."""
    if type(value).__name__ == "OptimizedModule":
        return True
    return inspect.isfunction(value) and value.__code__.co_name == "compile_wrapper"


def reduce_compiled(value: Any) -> Any:
    """It holds locks and compiled code, so the worker compiles the plain function with the same settings."""
    if inspect.isfunction(value):
        plain, context = value._torchdynamo_orig_callable, inspect.getclosurevars(value).nonlocals["self"]  # type: ignore[attr-defined]
    else:
        plain, context = value._orig_mod, value.dynamo_ctx
    backend = context.callback
    while hasattr(backend, "_torchdynamo_orig_backend"):
        backend = backend._torchdynamo_orig_backend
    keywords = {"dynamic": backend.dynamic, "fullgraph": context.fullgraph}
    if hasattr(backend, "config"):
        return compile_again, (plain, keywords | {"options": backend.config})
    return compile_again, (plain, keywords | {"backend": backend.compiler_fn, **backend.kwargs})
