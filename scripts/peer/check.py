"""Checks nnbench's references against PyTorch in f64."""

from pathlib import Path

import numpy
import torch
from torch import Tensor

from peer.cases import Case, RequestError, read_cases
from peer.operations import make_work

# Far above what two orders of an f64 sum differ by, and far below one step of f32.
TOLERANCE = 1e-10


def load(path: Path) -> Tensor:
    try:
        return torch.from_numpy(numpy.load(path)).double()
    except (OSError, ValueError, EOFError) as error:
        raise RequestError(f"cannot read {path}: {error}") from error


def difference(reference: Tensor, ours: Tensor) -> float:
    """The largest, as a share of the element's size plus the tensor's. NaN marks what a sample left out."""
    known = ~reference.isnan()
    if reference.numel() != ours.numel() or not known.any():
        return float("inf")
    wanted, found = reference[known], ours.reshape(reference.shape)[known]
    scale = (wanted.abs() + wanted.abs().mean()).clamp(min=1e-300)
    return float(((found - wanted).abs() / scale).nan_to_num(nan=float("inf")).max())


def worst_difference(case: Case, folder: Path) -> tuple[float, str]:
    differences = []
    for mode in ("eager", "plain"):
        given = {
            spec.name: load(folder / f"{spec.name}.npy") for spec in case.tensors if spec.role != "output"
        }
        work = make_work(case, given)
        outputs = work.outputs(work.runner(mode)())
        differences += [
            (difference(load(folder / f"{spec.name}.ref.npy"), outputs[spec.name]), spec.name)
            for spec in case.tensors
            if spec.role != "input"
        ]
        if not work.fused:
            break
    return max(differences)


def check(dump: Path) -> bool:
    # A case's kernels share its inputs and its reference.
    folders = {
        case.id: (case, path.parent) for path in sorted(dump.rglob("case.json")) for case in read_cases(path)
    }
    if not folders:
        raise RequestError(f"{dump} holds no case.json: it should be what `nnbench --dump` wrote")
    largest, wrong = 0.0, 0
    for case, folder in folders.values():
        worst, tensor = worst_difference(case, folder)
        largest = max(largest, worst)
        if worst > TOLERANCE:
            wrong += 1
            print(f"{case.id}: the reference of {tensor} differs from PyTorch's by {worst:.3g}")
    print(f"{len(folders) - wrong} of {len(folders)} cases agree; the worst difference is {largest:.3g}")
    return wrong == 0
