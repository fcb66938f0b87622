"""Checks nnbench's references against PyTorch in f64, on the tensors that `--dump` writes.

A function here is written like a Python kernel: it names the tensors and keys that it wants, and returns the
outputs in a dict, or the only one bare. It updates state in place.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy
import torch

from nnbench._arguments import arguments_for, name_outputs

# Far above what two orders of an f64 sum differ by, and far below one step of f32.
TOLERANCE = 1e-10


def load(path):
    return torch.from_numpy(numpy.load(path)).double()


def difference(reference, found):
    """The largest, as a share of the element's size plus the tensor's. Equal infinities do not differ."""
    assert found.squeeze().shape == reference.squeeze().shape or reference.ndim == 1
    found = found.detach().reshape(reference.shape)
    size = reference.abs().nan_to_num(posinf=0)
    shares = (found - reference).abs() / (size + size.mean()).clamp(min=1e-300)
    return float(shares.where(found != reference, 0).nan_to_num(nan=float("inf")).max())


def check_dump(function, folder):
    case = json.loads((folder / "case.json").read_text())
    roles = {tensor["name"]: tensor["role"] for tensor in case["tensors"]}
    given = {name: load(folder / f"{name}.npy") for name, role in roles.items() if role != "output"}
    outputs = [name for name, role in roles.items() if role == "output"]
    found = given | name_outputs(function(**arguments_for(function, case, given)), outputs)
    for name in (name for name, role in roles.items() if role != "input"):
        share = difference(load(folder / f"{name}.ref.npy"), found[name])
        assert share <= TOLERANCE, (
            f"{case['id']}: the reference of {name} differs from PyTorch's by {share:.3g}"
        )


def check_references(function, *cases, kernel, dtype="f32"):
    """`cases` are as `--case` takes them. `kernel` takes them all, and runs only so that they are dumped."""
    with tempfile.TemporaryDirectory() as folder:
        command = [os.environ.get("NNBENCH_PROGRAM", "nnbench"), "--verify-only", "--dump", "dump"]
        command += ["--dtype", dtype, "--filter", f"*/{kernel}", "--case", *cases]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
        results = json.loads(Path(folder, "nnbench-results/results.json").read_text())["results"]
        assert len(results) >= len(cases)
        for result in results:
            assert result["verdict"] == "pass", result["reason"]
            check_dump(function, Path(folder, "dump", result["case"]["id"], result["kernel"]))
