"""Changes to PyTorch's calls while a function is traced."""

import itertools
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from nnbench._errors import RequestError

CASTS = {torch.float16: Tensor.half, torch.bfloat16: Tensor.bfloat16, torch.float64: Tensor.double}
SPLITS = (torch.chunk, torch.split, Tensor.chunk, Tensor.split)
LOSSES = (functional.cross_entropy, functional.nll_loss)
AVERAGE_POOLS = (functional.avg_pool2d, functional.avg_pool3d)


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


def needs_parts(target: Tensor, options: Mapping[str, Any]) -> bool:
    """The exporter drops smoothing, takes probabilities for labels, and an unreduced loss for a scalar."""
    return (
        bool(options.get("label_smoothing")) or target.is_floating_point() or options["reduction"] == "none"
    )


def loss_in_parts(x: Tensor, target: Tensor, options: Mapping[str, Any], takes_logits: bool) -> Tensor:
    axis = min(x.ndim - 1, 1)
    weight, smoothing = options["weight"], options.get("label_smoothing")
    terms = -(x.log_softmax(axis) if takes_logits else x)
    if weight is not None:
        terms = terms * weight.view(-1, *[1] * (x.ndim - axis - 1))
    if target.is_floating_point():
        losses = (terms * target).sum(axis)
        shares = torch.ones_like(losses)
    else:
        is_ignored = target == options["ignore_index"]
        labels = target.masked_fill(is_ignored, 0)
        terms = terms.masked_fill(is_ignored.unsqueeze(axis), 0)
        losses = terms.gather(axis, labels.unsqueeze(axis)).squeeze(axis)
        shares = (torch.ones_like(losses) if weight is None else weight[labels]).masked_fill(is_ignored, 0)
    if smoothing:
        losses = (1 - smoothing) * losses + smoothing * terms.mean(axis)
    if options["reduction"] == "none":
        return losses
    return losses.sum() / shares.sum() if options["reduction"] == "mean" else losses.sum()


class ForExporter(TorchFunctionMode):
    """Equivalent calls in place of those that the ONNX exporter gets wrong."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        # It would use the running statistics, even in training.
        if function is functional.batch_norm and keywords["training"]:
            return function(arguments[0], None, None, **keywords)
        if function is torch.batch_norm and len(arguments) > 5 and arguments[5]:
            return function(*arguments[:3], None, None, *arguments[5:], **keywords)
        if function in LOSSES and needs_parts(arguments[1], keywords):
            return loss_in_parts(arguments[0], arguments[1], keywords, function is functional.cross_entropy)
        if function in AVERAGE_POOLS and (any(arguments[6:]) or keywords.get("divisor_override")):
            raise RequestError("PyTorch's exporter drops divisor_override; scale the pool's result instead")
        result = function(*arguments, **keywords)
        # It cannot split at a position that varies.
        if function in SPLITS and arguments:
            axis = arguments[2] if len(arguments) > 2 else keywords.get("dim", 0)
            if isinstance(arguments[0].shape[axis], torch.SymInt):
                return as_slices(arguments[0], result, axis)
        return result
