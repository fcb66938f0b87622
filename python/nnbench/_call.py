"""One function on one case, in a worker. PythonCall in the library calls it."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, ParamSpec, TypeVar

from nnbench._arguments import Case, OutputError, arguments_for, name_outputs
from nnbench._errors import RequestError
from nnbench._interpreter import refuse_bf16_arithmetic
from nnbench._kernel import Kernel
from nnbench._libraries import Graph, library_for
from nnbench._pickling import unpickled
from nnbench._torch_compile import compile_every_case
from nnbench._tracebacks import cause_of, printable, traceback_of

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


class Stopped(Exception):
    """The binding turns it into a verdict, or into the refusal of the run."""

    def __init__(
        self, outcome: Literal["fail", "crash", "unsupported", "refused"], cause: str, traceback: str = ""
    ) -> None:
        self.outcome, self.cause, self.traceback = outcome, printable(cause), traceback


def contained(method: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    @functools.wraps(method)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        try:
            return method(*arguments, **keywords)
        except OutputError as error:
            raise Stopped("fail", str(error)) from None
        except RequestError as error:
            raise Stopped("refused", str(error)) from None
        except BaseException as error:
            # Triton's interpreter wraps what a kernel raises.
            cause: BaseException | None = error
            while type(cause).__name__ == "InterpreterError" and cause is not None:
                cause = cause.__cause__
            if isinstance(cause, NotImplementedError):
                raise Stopped("unsupported", cause_of(cause)) from None
            raise Stopped("crash", cause_of(error), traceback_of(error)) from None

    return call


def tuned_values(kernel: Kernel[..., Any], texts: dict[str, str]) -> dict[str, Any]:
    """The library knows them as text. The function gets them as the decorator had them."""

    def is_spelt(value: object, text: str) -> bool:
        return value == text if isinstance(value, str) else text[0] in "-0123456789" and value == float(text)

    choices = kernel.declaration.keys.get("tune", {})
    return {
        name: next(each for each in choices[name] if is_spelt(each, text)) for name, text in texts.items()
    }


def has_shape(value: Any, shape: tuple[int, ...]) -> bool:
    """Axes of size 1 do not count. A flat tensor, such as a norm's statistics, takes any axes."""
    if len(shape) == 1:
        return int(math.prod(value.shape)) == shape[0]
    return [size for size in value.shape if size != 1] == [size for size in shape if size != 1]


class Call:
    @contained
    def __init__(self, kernel: Kernel[..., Any], case: Case, is_cpu: bool, is_asked_for: bool) -> None:
        try:
            self.library = library_for(kernel.declaration.arrays, is_cpu)
        except RequestError as error:
            raise error if is_asked_for else NotImplementedError(error) from None
        if (
            is_cpu
            and kernel.declaration.arrays == "torch"
            and any(each["dtype"] == "bf16" for each in case["tensors"])
        ):
            refuse_bf16_arithmetic()
        self.function = unpickled(kernel.function)
        compile_every_case()
        self.case = case
        self.tuned = tuned_values(kernel, case["tune"])
        self.omitted: list[str] = case["omits"]
        taken = kernel.declaration.parameters
        self.untaken = [
            each for each in case["tensors"] if each["role"] == "output" and each["name"] not in taken
        ]
        self.addresses: tuple[int, ...] = ()
        self.tensors: dict[str, Any] = {}
        self.arguments: dict[str, Any] = {}
        # What the last run returned, and has not been copied yet.
        self.returned: dict[str, Any] = {}
        self.graph: Graph | None = None

    def bind(self, addresses: tuple[int, ...]) -> None:
        """The function gets views of its own, so that it cannot redirect those that results are copied to."""
        if addresses == self.addresses:
            return
        specs = list(self.case["tensors"])
        if size := self.case["workspace_bytes"]:
            specs.append({"name": "workspace", "shape": [size], "strides": [1], "dtype": "u8"})
        self.tensors, given = (
            {
                spec["name"]: self.library.view(address, spec)
                for spec, address in zip(specs, addresses, strict=True)
            }
            for _ in range(2)
        )
        self.arguments = arguments_for(self.function, self.case, {"workspace": None} | given | self.tuned)
        self.addresses, self.graph = addresses, None

    def expected(self) -> list[str]:
        return [tensor["name"] for tensor in self.untaken if tensor["name"] not in self.omitted]

    def call(self) -> None:
        """All that is timed."""
        self.returned = {}
        for name, value in name_outputs(self.function(**self.arguments), self.expected()).items():
            if name in self.omitted or name in self.case["absent_tensors"]:
                continue
            if not any(each["name"] == name and each["role"] != "input" for each in self.case["tensors"]):
                raise OutputError(f"it returned {name!r}, which is no output of {self.case['operation']}")
            self.accept(name, value, self.tensors[name])

    def accept(self, name: str, value: Any, output: Any) -> None:
        library = self.library
        value = library.as_array(value, name)
        if not has_shape(value, tuple(output.shape)):
            raise OutputError(
                f"it returned {name} with shape {list(value.shape)}, and not {list(output.shape)}"
            )
        if value.dtype != output.dtype:
            raise OutputError(f"it returned {name} with dtype {value.dtype}, and not {output.dtype}")
        value = value.reshape(output.shape)
        if library.is_finished(value, output) and library.address(value) not in self.addresses:
            self.returned[name] = value
        elif library.address(value) != library.address(output) or not library.is_finished(value, output):
            # Transposing, broadcasting or computing it on demand is still the function's work.
            library.copy(output, value)

    @contained
    def enqueue(self, addresses: tuple[int, ...], stream: int) -> None:
        self.bind(addresses)
        with self.library.on_stream(stream):
            if self.graph:
                self.graph.replay()
            else:
                self.call()

    @contained
    def collect(self, stream: int) -> None:
        with self.library.on_stream(stream):
            for name, value in self.returned.items():
                self.library.copy(self.tensors[name], value)
            # The next run may be given the same memory, and must not find the answer there.
            for value in self.returned.values():
                if not any(self.library.overlap(value, tensor) for tensor in self.tensors.values()):
                    self.library.poison(value)

    @contained
    def capture(self, addresses: tuple[int, ...], stream: int) -> bool:
        self.bind(addresses)
        with self.library.on_stream(stream):
            self.graph = self.library.capture(self.call)
        return self.graph is not None

    @contained
    def find_omitted(self, addresses: tuple[int, ...], stream: int) -> list[str]:
        self.bind(addresses)
        with self.library.on_stream(stream):
            returned = self.function(**self.arguments)
        names = (
            {name for name, value in returned.items() if value is not None}
            if isinstance(returned, Mapping)
            else ()
        )
        left_out = [
            each["name"] for each in self.untaken if each["is_optional"] and each["name"] not in names
        ]
        self.omitted = sorted({*self.omitted, *left_out})
        return self.omitted
