"""The function that an operation of your own was exported from, as its peer."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from nnbench._export.function import TensorFunction
from nnbench._export.rewrites import ReplaceDType
from nnbench.peers.running import compiled, with_peer_settings


class OwnPeer:
    def __init__(self, function: TensorFunction, is_compiled: bool) -> None:
        self.function = function
        self.run = with_peer_settings(compiled(self.compute) if is_compiled else self.compute)
        #: The inputs that the function changes in place. It gets copies of those.
        self.changed: set[str] | None = None
        self.state_on = functools.cache(self.make_state)

    def make_state(self, device: torch.device, dtype: torch.dtype) -> dict[str, Tensor]:
        return {
            name: each.to(device, dtype if each.is_floating_point() else each.dtype, copy=True)
            for name, each in self.function.constants.items()
        }

    def stand_in(self, name: str, device: torch.device, dtype: torch.dtype) -> Any:
        """For a weight that the result does not depend on. Running statistics would need their true size."""
        if "running_" in name:
            return None
        return torch.empty_like(self.function.examples[name], device=device, dtype=dtype)

    def compute(
        self, tensors: Mapping[str, Tensor], state: Mapping[str, Tensor], dtype: torch.dtype
    ) -> dict[str, Tensor]:
        if self.function.dtype in (dtype, torch.float32):
            outputs = self.function(tensors, state)
        else:
            with ReplaceDType(self.function.dtype, dtype):
                outputs = self.function(tensors, state)
        return {name: each.to(dtype) if each.is_floating_point() else each for name, each in outputs.items()}

    def __call__(self, **given: Any) -> dict[str, Tensor]:
        examples = self.function.examples
        inputs = [given[name] for name in examples if name in given]
        device = inputs[0].device
        floats = next((each.dtype for each in inputs if each.is_floating_point()), torch.float32)
        tensors = {
            name: given[name] if name in given else self.stand_in(name, device, floats) for name in examples
        }
        # A case's tensors have at least one axis.
        tensors |= {
            name: given[name].view(()) for name in given if name in examples and not examples[name].ndim
        }
        state = self.state_on(device, floats)
        if self.changed is None:
            self.changed = changed_by(functools.partial(self.compute, state=state, dtype=floats), tensors)
        tensors |= {name: tensors[name].clone() for name in self.changed}
        with torch.no_grad():
            return dict(self.run(tensors=tensors, state=state, dtype=floats))


def changed_by(call: Callable[[dict[str, Any]], object], tensors: Mapping[str, Any]) -> set[str]:
    copies = {name: each.clone() for name, each in tensors.items() if each is not None}
    call({**tensors, **copies})
    return {name for name, each in copies.items() if each._version > 0}
