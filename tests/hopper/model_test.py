"""The sm_90a convolutions and MLPs on the emulator. The planner picks the code paths, so all must be met."""

import csv
import os
import subprocess
from pathlib import Path

CASES = Path(__file__).with_name("cases.csv")
RESULTS = ["*/hip.wgmma", "*/hip.wgmma-tf32", "conv2d/tail/*/hip.winograd-f4"]
PATHS = {
    "im2col feed",
    "halo feed",
    "wide halo feed",
    "resident weights",
    "gathered weights",
    "split reduction",
    "folding gather",
    "padding gather",
    "transposing gather",
    "pairwise transposing gather",
    "element stores",
    "vector stores",
    "row stores",
    "tensor stores",
    "plane stores",
    "line stores",
}


def test_every_path_passes(tmp_path: Path) -> None:
    command = [os.environ["NNBENCH_PROGRAM"], "--device", "emulator", "--cases", str(CASES), "--verify-only"]
    outcome = subprocess.run(
        [*command, "--out", tmp_path, "--filter", *RESULTS], capture_output=True, text=True
    )
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr

    with (tmp_path / "results.csv").open(encoding="utf-8-sig") as file:
        passed = [row for row in csv.DictReader(file) if row["verdict"] == "pass"]
    assert sum(row["kernel"] == "hip.wgmma" for row in passed) == len(CASES.read_text().splitlines()) - 1
    assert {row["kernel"] for row in passed} == {"hip.wgmma", "hip.wgmma-tf32", "hip.winograd-f4"}
    in_f16 = {variant for row in passed if row["dtype"] == "f16" for variant in row["note"].split(";")}
    assert {variant for variant in in_f16 if not variant.startswith("tiles")} == PATHS


def test_the_gradients_pass_on_both_feeds(tmp_path: Path) -> None:
    cases = CASES.with_name("gradients.csv")
    command = [os.environ["NNBENCH_PROGRAM"], "--device", "emulator", "--cases", str(cases), "--verify-only"]
    outcome = subprocess.run(
        [*command, "--out", tmp_path, "--filter", "*/hip.wgmma"], capture_output=True, text=True
    )
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr

    with (tmp_path / "results.csv").open(encoding="utf-8-sig") as file:
        notes = [row["note"] for row in csv.DictReader(file) if row["verdict"] == "pass"]
    assert len(notes) == len(cases.read_text().splitlines()) - 1
    assert {note.split()[0] for note in notes} == {"halo", "im2col", "interleaves"}


def test_the_mlps_pass_on_wgmma(tmp_path: Path) -> None:
    cases = CASES.with_name("mlps.csv")
    command = [os.environ["NNBENCH_PROGRAM"], "--device", "emulator", "--cases", str(cases), "--verify-only"]
    outcome = subprocess.run(
        [*command, "--out", tmp_path, "--filter", "*/hip.wgmma-f32", "*/hip.mma"],
        capture_output=True,
        text=True,
    )
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr

    with (tmp_path / "results.csv").open(encoding="utf-8-sig") as file:
        notes = [row["note"] for row in csv.DictReader(file) if row["verdict"] == "pass"]
    assert len(notes) == len(cases.read_text().splitlines()) - 1
    assert {note.split(";")[0] for note in notes} == {
        "4 warps",
        "8 warps",
        "wgmma, 16 samples a warp",
        "wgmma, 32 samples a warp",
    }
