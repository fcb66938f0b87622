"""scripts/torch_peer.py on the CPU. The tests that need PyTorch are skipped without it."""

import csv
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy
import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/torch_peer.py"
needs_torch = pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="PyTorch is not installed")


def peer(folder, *arguments):
    return subprocess.run([sys.executable, SCRIPT, *arguments], cwd=folder, capture_output=True, text=True)


def nnbench(folder, *arguments):
    command = [os.environ["NNBENCH_PROGRAM"], *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("text", [None, "", "[1]", '{"cases": [{"id": "a"}]}'])
def test_a_bad_case_list_is_named(tmp_path, text):
    if text is not None:
        (tmp_path / "cases.json").write_text(text)
    outcome = peer(tmp_path, "time", "cases.json")
    assert outcome.returncode == 2
    assert outcome.stderr.startswith("torch_peer.py: ")
    assert "cases.json" in outcome.stderr


@needs_torch
def test_references_agree_and_a_wrong_one_does_not(tmp_path):
    kernels = ["*/vulkan.direct", "*/vulkan.generic", "*/vulkan.layers", "adam/*", "sgd/*", "lion/*"]
    nnbench(tmp_path, "--suite", "edge", "--verify-only", "--dump", "dump", "--filter", *kernels)
    assert peer(tmp_path, "check", "dump").returncode == 0

    for path in tmp_path.glob("dump/adam/one/f32/*/v.ref.npy"):
        numpy.save(path, numpy.load(path) * (1 + 1e-8))
    outcome = peer(tmp_path, "check", "dump")
    assert outcome.returncode == 1
    assert "adam/one/f32: the reference of v differs" in outcome.stdout


@needs_torch
def test_nnbench_reads_the_times(tmp_path):
    (tmp_path / "cases.json").write_text(nnbench(tmp_path, "list", "--json", "--case", "adam count=1000"))
    assert peer(tmp_path, "time", "cases.json", "--mode", "eager", "--device", "cpu").returncode == 0
    nnbench(tmp_path, "report", "torch-results", "--out", "report")
    with (tmp_path / "report/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["kernel"], row["verdict"]) for row in rows] == [("torch.eager", "pass")] * 2
    assert all(float(row["time_us"]) > 0 for row in rows)
    refused = peer(tmp_path, "time", "cases.json", "--mode", "eager", "--device", "cpu", "--out", "report")
    assert refused.returncode == 2
    assert "would overwrite" in refused.stderr
