"""What the arguments `--op`, `--kernel`, `--versus` and `--peer` declare."""

import functools
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, NamedTuple

from nnbench._collection import COLLECTED
from nnbench._errors import RequestError
from nnbench._kernel import PEER_KEYS, Declaration, Kernel
from nnbench._operation import Operation
from nnbench._pickling import unpickled
from nnbench._tracebacks import traceback_of


class Source(NamedTuple):
    flag: str
    value: str


# Runs unasked beside the kernels of an operation of your own, as the built-in kernels do beside others.
DEFAULT_PEER = Source("", "torch.eager")


@functools.cache
def import_file(path: Path) -> list[Kernel[..., Any] | Operation]:
    """Runs it as `import` would, with its folder on the path, and gives what it declares."""
    name = path.stem
    while name in sys.modules or name in sys.stdlib_module_names or "." in name:
        name = name.replace(".", "_") + "_"
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, loader.path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    declared: list[Kernel[..., Any] | Operation] = []
    setattr(module, COLLECTED, declared)
    # Last, so that a file called triton.py can still import Triton.
    sys.path.append(str(path.resolve().parent))
    sys.argv = [str(path)]
    try:
        # Not from cached bytecode, which misses an edit that keeps the size within the second.
        exec(compile(path.read_bytes(), loader.path, "exec", dont_inherit=True), vars(module))
    except BaseException as error:
        raise RequestError(f"cannot import {path} on {sys.executable}:\n{traceback_of(error)}") from error
    return declared


def read_file(source: Source) -> tuple[list[Kernel[..., Any]], list[Operation]]:
    """A file of kernels brings the operations that they name, wherever those were made."""
    path = Path(source.value)
    if not path.is_file():
        raise RequestError(f"there is no file {path}")
    declared = import_file(path.absolute())
    operations = [each for each in declared if isinstance(each, Operation)]
    if source.flag == "--op":
        if not operations:
            raise RequestError(f"{path} does not call nnbench.operation")
        return [], operations
    kernels = [each for each in declared if isinstance(each, Kernel)]
    if not kernels:
        raise RequestError(f"{path} has no function under @nnbench.kernel")
    named = {each.declaration.operation for each in kernels}
    operations = [each for each in operations if each.name in named]
    return kernels, operations + [each.operation for each in kernels if each.operation is not None]


def distinct(operations: Sequence[Operation]) -> list[Operation]:
    """Two files may each make the same one, as the earlier and the later form of a kernel do."""
    by_name: dict[str, Operation] = {}
    for each in operations:
        first = by_name.setdefault(each.name, each)
        if first.graph and each.graph and first.graph != each.graph:
            raise RequestError(
                f"{first.origin} and {each.origin} make two operations called {each.name}; "
                "give one another name="
            )
    return list(by_name.values())


def builtin_peers(name: str) -> list[Kernel[..., Any]]:
    try:
        from nnbench.peers.kernels import peer_kernels
    except ImportError as error:
        raise RequestError(
            f"--peer {name} needs PyTorch, and {sys.executable} cannot import it ({error}). Install it, "
            "or name another interpreter in NNBENCH_PYTHON"
        ) from error
    return peer_kernels(name)


def own_peer(operation: Operation, name: str) -> Kernel[..., Any]:
    @functools.cache
    def load() -> Callable[..., Any]:
        from nnbench.peers.own import OwnPeer

        return OwnPeer(unpickled(operation.function), is_compiled=name == "torch.compile")

    declaration = Declaration(name, operation.name, "torch", operation.origin, PEER_KEYS, [], [])
    return Kernel(lambda **arguments: load()(**arguments), declaration)


def read_sources(sources: Sequence[Source]) -> tuple[list[tuple[Source, Kernel[..., Any]]], list[Operation]]:
    kernels: list[tuple[Source, Kernel[..., Any]]] = []
    operations: list[Operation] = []
    peers = [source for source in sources if source.flag == "--peer"]
    # Those of --op first, so that a file of kernels which imports one finds it already run.
    for source in sorted(
        (each for each in sources if each not in peers), key=lambda each: each.flag != "--op"
    ):
        its_kernels, its_operations = read_file(source)
        kernels += [(source, each) for each in its_kernels]
        operations = distinct(operations + its_operations)
    kernels += [(source, each) for source in peers for each in builtin_peers(source.value)]
    if all(source.value != DEFAULT_PEER.value for source in peers):
        peers.append(DEFAULT_PEER)
    kernels += [(source, own_peer(each, source.value)) for source in peers for each in operations]
    return kernels, operations
