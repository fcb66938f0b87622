"""The few things that a worker does with the arrays of NumPy, CuPy and PyTorch."""

import contextlib
import functools
import importlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import _nnbench

from nnbench._arguments import OutputError
from nnbench._errors import RequestError
from nnbench._kernel import Arrays

# DLPack's device types.
CPU, CUDA, ROCM = 1, 2, 10


class Graph(NamedTuple):
    replay: Callable[[], None]
    # The memory that the graph's work uses.
    keeps: object


class Library(ABC):
    module: Any
    device = (CPU, 0)

    def export(self, address: int, spec: Mapping[str, Any]) -> Any:
        return _nnbench.view(address, spec["shape"], spec["strides"], spec["dtype"], self.device)

    def view(self, address: int, spec: Mapping[str, Any]) -> Any:
        return self.module.from_dlpack(self.export(address, spec))

    @abstractmethod
    def as_array(self, value: object, name: str) -> Any:
        """Raises OutputError unless it is an array of this library, on this device."""

    @abstractmethod
    def address(self, array: Any) -> int: ...

    def strides(self, array: Any) -> list[int]:
        """In bytes."""
        return list(array.strides)

    def is_finished(self, value: Any, output: Any) -> bool:
        """Whether it is plain memory that lies as the output does."""
        axes = zip(value.shape, self.strides(value), self.strides(output), strict=True)
        return type(value) is type(output) and all(size == 1 or own == wanted for size, own, wanted in axes)

    def overlap(self, one: Any, other: Any) -> bool:
        def end(array: Any) -> int:
            steps = zip(array.shape, self.strides(array), strict=True)
            return self.address(array) + sum((int(size) - 1) * stride for size, stride in steps)

        return self.address(one) <= end(other) and self.address(other) <= end(one)

    def copy(self, output: Any, value: Any) -> None:
        self.module.copyto(output, value)

    def poison(self, array: Any) -> None:
        array.fill(1 if array.dtype.kind in "iub" else float("nan"))

    def on_stream(self, stream: int) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def capture(self, call: Callable[[], None]) -> Graph | None:
        """None if the call does something that a graph cannot hold, such as waiting for the device."""
        return None


class NumPy(Library):
    def __init__(self) -> None:
        self.module = importlib.import_module("numpy")

    def view(self, address: int, spec: Mapping[str, Any]) -> Any:
        # Through the buffer protocol, since `from_dlpack` is read-only before NumPy 2.2.
        if spec["dtype"] != "bf16":
            return self.module.asarray(self.export(address, spec))
        return self.view(address, {**spec, "dtype": "u16"}).view(
            importlib.import_module("ml_dtypes").bfloat16
        )

    def as_array(self, value: object, name: str) -> Any:
        if not hasattr(value, "__array__"):
            raise OutputError(f"it returned {name} as a {type(value).__name__}, and not as an array")
        return self.module.asanyarray(value)

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def poison(self, array: Any) -> None:
        if array.flags.writeable:
            super().poison(array)


class CuPy(Library):
    def __init__(self) -> None:
        self.module = importlib.import_module("cupy")
        runtime = self.module.cuda.runtime
        self.device = (ROCM if runtime.is_hip else CUDA, runtime.getDevice())
        self.streams: dict[int, Any] = {}

    def as_array(self, value: object, name: str) -> Any:
        if not isinstance(value, self.module.ndarray):
            raise OutputError(f"it returned {name} as a {type(value).__name__}, and not as a CuPy array")
        return value

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def on_stream(self, stream: int) -> Any:
        if stream not in self.streams:
            # CuPy 14 would rather have an object that speaks the stream protocol, which 13 does not take.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)
                self.streams[stream] = self.module.cuda.ExternalStream(stream)
        return self.streams[stream]

    def capture(self, call: Callable[[], None]) -> Graph | None:
        cuda = self.module.cuda
        stream, pool = cuda.get_current_stream(), cuda.MemoryPool()
        try:
            with cuda.using_allocator(pool.malloc):
                stream.begin_capture()
                try:
                    call()
                finally:
                    graph = stream.end_capture()
        except Exception:
            return None
        return Graph(functools.partial(graph.launch, stream), pool)


class Torch(Library):
    def __init__(self, is_cpu: bool) -> None:
        torch = self.module = importlib.import_module("torch")
        self.is_cpu = is_cpu
        if is_cpu:
            return
        if not torch.cuda.is_available():
            raise RequestError(
                f"PyTorch {torch.__version__} cannot use this GPU; --device cpu runs it on the CPU"
            )
        self.device = (ROCM if torch.version.hip else CUDA, torch.cuda.current_device())

    def as_array(self, value: Any, name: str) -> Any:
        if not isinstance(value, self.module.Tensor):
            raise OutputError(f"it returned {name} as a {type(value).__name__}, and not as a tensor")
        if value.is_cpu != self.is_cpu:
            raise OutputError(f"it returned {name} on {value.device}, and its inputs are not there")
        return value.detach()

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def strides(self, array: Any) -> list[int]:
        return [stride * array.element_size() for stride in array.stride()]

    def is_finished(self, value: Any, output: Any) -> bool:
        return not value.is_neg() and super().is_finished(value, output)

    def copy(self, output: Any, value: Any) -> None:
        output.copy_(value)

    def poison(self, array: Any) -> None:
        # A tensor from `inference_mode` may be changed only there.
        with self.module.inference_mode():
            array.fill_(float("nan") if array.is_floating_point() else 1)

    def on_stream(self, stream: int) -> Any:
        cuda = self.module.cuda
        return super().on_stream(stream) if self.is_cpu else cuda.stream(cuda.ExternalStream(stream))

    def capture(self, call: Callable[[], None]) -> Graph | None:
        cuda = self.module.cuda
        graph = cuda.CUDAGraph()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                graph.capture_begin(capture_error_mode="thread_local")
                try:
                    # PyTorch then refuses a wait before the driver does, which would spoil the capture.
                    cuda.set_sync_debug_mode("error")
                    call()
                finally:
                    cuda.set_sync_debug_mode("default")
                    graph.capture_end()
            except Exception:
                return None
        return Graph(graph.replay, graph)


@functools.cache
def library_for(arrays: Arrays, is_cpu: bool) -> Library:
    if arrays == "torch":
        return Torch(is_cpu)
    return CuPy() if arrays == "cupy" else NumPy()
