"""Takes a function to a worker, even one that no `import` can reach: a closure, or one from a notebook.

Such functions and classes go by value, with the globals that they use. All else goes by name.
"""

import builtins
import dis
import functools
import importlib
import importlib.util
import io
import linecache
import marshal
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

from nnbench._errors import RequestError
from nnbench._torch_compile import is_compiled, reduce_compiled
from nnbench._tracebacks import cause_of, is_installed

ATTRIBUTES = (
    "__defaults__",
    "__kwdefaults__",
    "__dict__",
    "__module__",
    "__name__",
    "__qualname__",
    "__annotations__",
)


def global_names(code: types.CodeType) -> Iterator[str]:
    yield from (
        each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    )
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from global_names(constant)


def make_function(code: bytes, source: list[str], scope: dict[str, Any], cells: Any) -> types.FunctionType:
    # torch.compile looks for it there.
    scope.setdefault("__builtins__", vars(builtins))
    function = types.FunctionType(marshal.loads(code), scope, closure=cells)
    # Triton compiles from the source, and a notebook's is in no file.
    filename = function.__code__.co_filename
    linecache.cache[filename] = (sum(map(len, source)), None, source, filename)
    return function


def fill_function(function: types.FunctionType, state: tuple[dict[str, Any], ...]) -> None:
    function.__globals__.update(state[0])
    set_attributes(function, state[1])


def set_attributes(target: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def load_module(name: str, file: str | None) -> types.ModuleType:
    """From its file if that is on no path, as with an extension that was built at run time."""
    if name in sys.modules or file is None or "." in name or importlib.util.find_spec(name) is not None:
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class GlobalsOf:
    """Becomes the globals of the module, as the worker imports it."""

    def __init__(self, module: types.ModuleType) -> None:
        self.module = module

    def __reduce__(self) -> tuple[Any, ...]:
        return vars, (self.module,)


def make_cell() -> types.CellType:
    return types.CellType()


def cache_again(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def call_in_triton(name: str, function: object, keywords: dict[str, Any]) -> Any:
    return getattr(importlib.import_module("triton"), name)(**keywords)(function)


def reduce_triton(value: Any) -> Any:
    """Its kernels hold locks and compiled code, so the worker decorates the plain function again."""
    kind = type(value).__name__
    if kind in ("JITFunction", "InterpretedFunction"):
        keywords = {
            name: getattr(value, name) for name in ("do_not_specialize", "noinline") if hasattr(value, name)
        }
        return call_in_triton, ("jit", value.fn, keywords)
    if kind == "Heuristics":
        return call_in_triton, ("heuristics", value.fn, {"values": value.values})
    if kind == "Autotuner":
        pruning = {
            "perf_model": value.perf_model,
            "top_k": value.configs_top_k,
            "early_config_prune": value.early_config_prune,
        }
        keywords = {"configs": value.configs, "key": value.keys, "prune_configs_by": pruning}
        keywords |= {
            "reset_to_zero": value.reset_to_zero or None,
            "restore_value": value.restore_value or None,
        }
        keywords |= {
            hook: getattr(value, hook)
            for hook in ("pre_hook", "post_hook")
            if getattr(value, f"user_defined_{hook}")
        }
        return call_in_triton, ("autotune", value.fn, keywords)
    return NotImplemented


class Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, by_value: set[str]) -> None:
        super().__init__(file)
        self.by_value = by_value
        # The functions of one module share their globals in the worker too.
        self.scopes: dict[int, dict[str, Any]] = {}

    def is_importable(self, value: Any) -> bool:
        found: Any = sys.modules.get(value.__module__)
        for name in value.__qualname__.split("."):
            found = getattr(found, name, None)
        return found is value and value.__module__ not in self.by_value

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.FunctionType) and self.is_importable(value):
            return NotImplemented
        if is_compiled(value):
            return reduce_compiled(value)
        if isinstance(value, types.FunctionType):
            return self.reduce_function(value)
        if isinstance(value, type):
            is_own = value.__module__ in self.by_value or "<locals>" in value.__qualname__
            return self.reduce_class(value) if is_own else NotImplemented
        if isinstance(value, types.ModuleType):
            return load_module, (value.__name__, getattr(value, "__file__", None))
        if isinstance(value, types.CellType):
            state = {} if value == types.CellType() else {"cell_contents": value.cell_contents}
            return make_cell, (), state, None, None, set_attributes
        if isinstance(value, staticmethod | classmethod):
            return type(value), (value.__func__,)
        if isinstance(value, functools._lru_cache_wrapper) and not self.is_importable(value):
            return cache_again, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, property):
            return property, (value.fget, value.fset, value.fdel)
        if isinstance(value, types.MappingProxyType):
            return dict, (dict(value),)
        return reduce_triton(value) if type(value).__module__.startswith("triton.runtime") else NotImplemented

    def reduce_function(self, function: types.FunctionType) -> Any:
        code, own = function.__code__, function.__globals__
        module = sys.modules.get(own.get("__name__", ""))
        scope: object
        if module is not None and vars(module) is own and module.__name__ not in self.by_value:
            scope, used = GlobalsOf(module), {}
        else:
            scope = self.scopes.setdefault(
                id(own), {name: own.get(name) for name in ("__name__", "__package__")}
            )
            # Triton reads annotations such as tl.constexpr from the source, so those modules go along too.
            used = {name: own[name] for name in ("tl", "triton", *global_names(code)) if name in own}
        attributes = {name: getattr(function, name) for name in ATTRIBUTES}
        arguments = (marshal.dumps(code), linecache.getlines(code.co_filename), scope, function.__closure__)
        return make_function, arguments, (used, attributes), None, None, fill_function

    def reduce_class(self, own: type) -> Any:
        made_again = ("__dict__", "__weakref__", "_abc_impl", "_backward_cls")
        members = {name: value for name, value in vars(own).items() if name not in made_again}
        return (
            type(own),
            (own.__name__, own.__bases__, {"__module__": own.__module__}),
            members,
            None,
            None,
            set_attributes,
        )


def is_users_module(name: str) -> bool:
    return not is_installed(getattr(sys.modules.get(name), "__file__", None) or "")


def pickle_function(function: object) -> bytes:
    def pickled(by_value: set[str]) -> bytes:
        file = io.BytesIO()
        Pickler(file, by_value).dump(function)
        return file.getvalue()

    tests = {
        name for name, module in list(sys.modules.items()) if "@pytest_ar" in getattr(module, "__dict__", ())
    }
    # An operation's function comes wrapped in one of the package's classes, which goes by name.
    own_module = getattr(getattr(function, "function", function), "__module__", None) or ""
    try:
        # The globals as they are now, since a test may have patched them.
        return pickled({"__main__", *tests, *[own_module] * is_users_module(own_module)})
    except (pickle.PicklingError, TypeError, AttributeError):
        # Some global cannot be pickled, so the worker makes its own by importing the module.
        return pickled({"__main__"})


class Pickled:
    """A function that stays pickled until a worker needs it, since its libraries are slow to import."""

    def __init__(self, function: object, name: str) -> None:
        try:
            self.data = pickle_function(function)
        except Exception as error:
            raise RequestError(
                f"{name} uses something that cannot be sent to the worker "
                f"({cause_of(error)}). Make that inside the function, or as a global of an imported module"
            ) from error
        self.function: Any = None

    def load(self) -> Any:
        if self.function is None:
            self.function = pickle.loads(self.data)
        return self.function

    def __call__(self, **arguments: Any) -> Any:
        return self.load()(**arguments)


def unpickled(function: Any) -> Any:
    return function.load() if isinstance(function, Pickled) else function
