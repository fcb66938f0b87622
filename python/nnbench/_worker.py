"""The processes that the command starts: one to learn what the sources declare, and the workers."""

import faulthandler
import importlib.util
import json
import os
import sys
import warnings
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnbench._errors import RequestError
from nnbench._kernel import COLLECTED, Kernel
from nnbench._tracebacks import printable, traceback_of

if TYPE_CHECKING:
    from nnbench._call import Call


def import_file(path: Path) -> list[Kernel[..., Any]]:
    """Runs it as `import` would, with its folder on the path, and gives the kernels that it declares."""
    if not path.is_file():
        raise RequestError(f"there is no file {path}")
    name = path.stem
    while name in sys.modules or name in sys.stdlib_module_names or "." in name:
        name = name.replace(".", "_") + "_"
    loader = SourceFileLoader(name, str(path.absolute()))
    spec = importlib.util.spec_from_file_location(name, loader.path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    kernels: list[Kernel[..., Any]] = []
    setattr(module, COLLECTED, kernels)
    # Last, so that a file called triton.py can still import Triton.
    sys.path.append(str(path.resolve().parent))
    sys.argv = [str(path)]
    try:
        # Not from cached bytecode, which misses an edit that keeps the size within the second.
        exec(compile(path.read_bytes(), loader.path, "exec", dont_inherit=True), vars(module))
    except BaseException as error:
        raise RequestError(f"cannot import {path} on {sys.executable}:\n{traceback_of(error)}") from error
    if not kernels:
        raise RequestError(f"{path} has no function under @nnbench.kernel")
    return kernels


class Runtime:
    """What PythonRuntime in the library calls."""

    def __init__(self) -> None:
        self.kernels: list[Kernel[..., Any]] = []
        self.is_cpu = False

    def declare(self, arguments: list[bytes], is_cpu: bool) -> str:
        self.is_cpu = is_cpu
        if is_cpu:
            os.environ["TRITON_INTERPRET"] = "1"
            # On a GPU an overflow is silent, and the checks judge what comes of it.
            warnings.filterwarnings("ignore", category=RuntimeWarning, module="triton.runtime.interpreter")
        words = [os.fsdecode(word) for word in arguments]
        declared = []
        try:
            for flag, source in zip(words[::2], words[1::2], strict=True):
                declared += [self.add(each, flag, source) for each in load(flag, source)]
        except RequestError as error:
            return json.dumps({"error": printable(str(error))})
        return json.dumps({"kernels": declared})

    def add(self, kernel: Kernel[..., Any], flag: str, source: str) -> dict[str, Any]:
        declaration = kernel.declaration
        needed: set[str] = {declaration.arrays}
        if declaration.arrays == "numpy" and '"bf16"' in declaration.manifest().lower():
            needed.add("ml_dtypes")
        for module in sorted(needed):
            if module not in sys.modules and importlib.util.find_spec(module) is None:
                raise RequestError(
                    f"{declaration.name} needs {module}, which {sys.executable} does not have. Install it, "
                    "or name another interpreter in NNBENCH_PYTHON"
                )
        self.kernels.append(kernel)
        return {
            "file": "" if flag == "--peer" else printable(source),
            "is_earlier_form": flag == "--versus",
            "name": declaration.name,
            "operation": declaration.operation,
            "origin": printable(declaration.origin),
            "manifest": declaration.manifest(),
            "runs_on_cpu": declaration.arrays != "cupy",
            "runs_on_gpu": declaration.arrays != "numpy",
            "parameters": declaration.parameters,
            "required": declaration.required,
        }

    def bind(self, number: int, description: str) -> "Call":
        from nnbench._call import Call

        return Call(self.kernels[number], json.loads(description), self.is_cpu)


def load(flag: str, source: str) -> list[Kernel[..., Any]]:
    if flag != "--peer":
        return import_file(Path(source))
    try:
        from nnbench.peers.kernels import peer_kernels
    except ImportError as error:
        raise RequestError(
            f"--peer {source} needs PyTorch, and {sys.executable} cannot import it ({error}). Install it, "
            "or name another interpreter in NNBENCH_PYTHON"
        ) from error
    return peer_kernels(source)


def answer_with_declarations(arguments: list[bytes]) -> None:
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        import _nnbench  # noqa: F401
    except ImportError as error:
        text = f"this build of nnbench has no binding for {sys.executable} ({error}); see docs/python.md"
        answer.write(json.dumps({"error": printable(text)}))
    else:
        answer.write(Runtime().declare(arguments, is_cpu=False))
    answer.close()
    # A thread that an import started would keep the process alive.
    os._exit(0)


def main(action: str, words: list[str]) -> None:
    faulthandler.enable()
    arguments = [os.fsencode(word) for word in words]
    if action == "declare":
        answer_with_declarations(arguments)
    # Before any other library, which could load a C++ runtime that is too old for it.
    import _nnbench

    _nnbench.serve(arguments, Runtime())
