"""The processes that the command starts: one to learn what the sources declare, and the workers."""

import faulthandler
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnbench._errors import RequestError
from nnbench._interpreter import use_interpreter
from nnbench._kernel import Kernel
from nnbench._operation import Operation
from nnbench._sources import DEFAULT_PEER, Source, read_sources
from nnbench._tracebacks import printable

if TYPE_CHECKING:
    from nnbench._call import Call


def describe(source: Source, kernel: Kernel[..., Any]) -> dict[str, Any]:
    """As PythonDeclaration has it."""
    declaration = kernel.declaration
    needed: set[str] = {declaration.arrays}
    if declaration.arrays == "numpy" and "bf16" in map(str.lower, declaration.keys["dtypes"]):
        needed.add("ml_dtypes")
    for module in sorted(needed):
        if module not in sys.modules and importlib.util.find_spec(module) is None:
            raise RequestError(
                f"{declaration.name} needs {module}, which {sys.executable} does not have. Install it, "
                "or name another interpreter in NNBENCH_PYTHON"
            )
    return {
        "file": printable(source.value) if source.flag in ("--kernel", "--versus") else "",
        "is_earlier_form": source.flag == "--versus",
        "is_default_peer": source == DEFAULT_PEER,
        "name": declaration.name,
        "operation": declaration.operation,
        "origin": printable(declaration.origin),
        "manifest": declaration.manifest(),
        "runs_on_cpu": declaration.arrays != "cupy",
        "runs_on_gpu": declaration.arrays != "numpy",
        "parameters": declaration.parameters,
        "required": declaration.required,
    }


class Runtime:
    """What PythonRuntime in the library calls."""

    def __init__(self, graphs: Path) -> None:
        #: The folder in which the first process leaves the operations that it has exported.
        self.graphs = graphs
        self.kernels: list[tuple[Source, Kernel[..., Any]]] = []
        self.is_cpu = False

    def declare(self, arguments: list[bytes], is_cpu: bool) -> str:
        self.is_cpu = is_cpu
        if is_cpu:
            use_interpreter()
        words = [os.fsdecode(word) for word in arguments]
        try:
            self.kernels, operations = read_sources(list(map(Source, words[::2], words[1::2])))
            kernels = [describe(*each) for each in self.kernels]
        except RequestError as error:
            return json.dumps({"error": printable(str(error))})
        exported = []
        for operation in operations:
            file = self.graphs / f"{operation.name}.onnx"
            if Operation.exports:
                operation.save(file)
            exported.append({"file": str(file), "origin": printable(operation.origin)})
        # Another thread then runs only while the function waits, and not between the clock and the check.
        sys.setswitchinterval(1)
        return json.dumps({"kernels": kernels, "operations": exported})

    def bind(self, number: int, description: str) -> "Call":
        from nnbench._call import Call

        source, kernel = self.kernels[number]
        return Call(kernel, json.loads(description), self.is_cpu, is_asked_for=source != DEFAULT_PEER)


def answer_with_declarations(runtime: Runtime, arguments: list[bytes]) -> None:
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    try:
        import _nnbench  # noqa: F401
    except ImportError as error:
        text = f"this build of nnbench has no binding for {sys.executable} ({error}); see docs/python.md"
        answer.write(json.dumps({"error": printable(text)}))
    else:
        answer.write(runtime.declare(arguments, is_cpu=False))
    answer.close()
    # A thread that an import started would keep the process alive.
    os._exit(0)


def main(action: str, graphs: str, *words: str) -> None:
    faulthandler.enable()
    runtime = Runtime(Path(graphs))
    arguments = [os.fsencode(word) for word in words]
    if action == "declare":
        answer_with_declarations(runtime, arguments)
    # Before any other library, which could load a C++ runtime that is too old for it.
    import _nnbench

    Operation.exports = False
    _nnbench.serve(arguments, runtime)
