"""Changes to PyTorch's calls while a function is traced."""

import itertools
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

CASTS = {torch.float16: Tensor.half, torch.bfloat16: Tensor.bfloat16, torch.float64: Tensor.double}
SPLITS = (torch.chunk, torch.split, Tensor.chunk, Tensor.split)


class ReplaceDType(TorchFunctionMode):
    """A cast to the examples' dtype means a cast to the case's."""

    def __init__(self, old: torch.dtype, new: torch.dtype) -> None:
        super().__init__()
        self.old, self.new = old, new

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if function is CASTS.get(self.old):
            return arguments[0].to(self.new)
        arguments = [self.new if each is self.old else each for each in arguments]
        keywords = {name: self.new if each is self.old else each for name, each in (keywords or {}).items()}
        return function(*arguments, **keywords)


def as_slices(whole: Tensor, pieces: tuple[Tensor, ...], axis: int) -> tuple[Tensor, ...]:
    sizes = [piece.shape[axis] for piece in pieces]
    starts = itertools.accumulate(sizes[:-1], initial=0)
    return tuple(whole.narrow(axis, start, size) for start, size in zip(starts, sizes, strict=True))


class ForExporter(TorchFunctionMode):
    """Equivalent calls in place of those that the ONNX exporter gets wrong."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        # It would use the running statistics, even in training.
        if function is functional.batch_norm and keywords["training"]:
            return function(arguments[0], None, None, **keywords)
        if function is torch.batch_norm and len(arguments) > 5 and arguments[5]:
            return function(*arguments[:3], None, None, *arguments[5:], **keywords)
        result = function(*arguments, **keywords)
        # It cannot split at a position that varies.
        if function in SPLITS and arguments:
            axis = arguments[2] if len(arguments) > 2 else keywords.get("dim", 0)
            if isinstance(arguments[0].shape[axis], torch.SymInt):
                return as_slices(arguments[0], result, axis)
        return result
