"""The sm_90a convolutions and MLPs on the emulator. The planner picks the code paths, so all must be met."""

import csv
import os
import subprocess
from pathlib import Path

CASES = Path(__file__).with_name("cases.csv")
RESULTS = [
    "*/hip.wgmma",
    "*/hip.wgmma-tf32",
    "conv2d/tail/*/hip.winograd-f4",
    "conv2d/padded-winograd/*/hip.winograd-f4",
]
PATHS = {
    "im2col feed",
    "halo feed",
    "wide halo feed",
    "strided halo",
    "joined groups",
    "resident weights",
    "gathered weights",
    "group by group",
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
GRADIENT_PATHS = {
    "halo feed",
    "im2col feed",
    "even parts",
    "streamed parts",
    "even and streamed parts",
    "dw stored by copies",
    "dw stored from registers",
    "parts stored by copies",
    "parts stored from registers",
    "two panels",
    "all planes in a tile",
    "several samples a line",
    "merged groups",
    "interleaves phases",
    "transposed weights on the halo feed",
    "transposed weights on the im2col feed",
    "transposed weights short",
}


def passes(cases: Path, out: Path, *results: str, covering: int = 1) -> list[dict[str, str]]:
    """The rows that pass, of which the first `covering` kernels have one for every case."""
    command = [os.environ["NNBENCH_PROGRAM"], "--device", "emulator", "--cases", str(cases), "--verify-only"]
    outcome = subprocess.run([*command, "--out", out, "--filter", *results], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr

    with (out / "results.csv").open(encoding="utf-8-sig") as file:
        passed = [row for row in csv.DictReader(file) if row["verdict"] == "pass"]
    first = [result.removeprefix("*/") for result in results[:covering]]
    assert sum(row["kernel"] in first for row in passed) == len(cases.read_text().splitlines()) - 1
    return passed


def variants(rows: list[dict[str, str]]) -> set[str]:
    return {variant for row in rows for variant in row["note"].split(";")}


def test_every_path_passes(tmp_path: Path) -> None:
    passed = passes(CASES, tmp_path, *RESULTS)
    assert {row["kernel"] for row in passed} == {"hip.wgmma", "hip.wgmma-tf32", "hip.winograd-f4"}
    is_split = {row["name"]: "weights split" in row["note"] for row in passed if "winograd" in row["kernel"]}
    assert is_split == {"tail": True, "padded-winograd": False}
    in_f16 = variants([row for row in passed if row["dtype"] == "f16"])
    assert {variant for variant in in_f16 if not variant.startswith("tiles")} == PATHS


def test_every_path_of_the_gradients_passes(tmp_path: Path) -> None:
    met = variants(passes(CASES.with_name("gradients.csv"), tmp_path, "*/hip.wgmma"))
    assert {variant.split(" of ")[0] for variant in met} >= GRADIENT_PATHS


def test_every_path_of_the_strided_dgrad_passes(tmp_path: Path) -> None:
    assert variants(passes(CASES.with_name("strided.csv"), tmp_path, "*/hip.wgmma-strided")) == {
        "phases without taps",
        "taps in every phase",
        "phases of packed dy",
        "phases of dy as it lies",
    }


def test_pointwise_layers_pass_on_the_matmul_kernel(tmp_path: Path) -> None:
    rows = passes(CASES.with_name("pointwise.csv"), tmp_path, "*/hip.matmul")
    assert {row["case"].split("/")[0] for row in rows} == {"conv2d", "conv2d-dgrad", "conv3d-wgrad"}


def test_every_path_of_the_planar_kernel_passes(tmp_path: Path) -> None:
    assert variants(passes(CASES.with_name("planar.csv"), tmp_path, "*/hip.planar")) == {
        "64 filters, 3 wide",
        "128 filters, 3 wide",
        "128 filters, 1 wide",
        "resident weights",
        "streamed weights",
    }


def test_the_mlps_pass_on_wgmma(tmp_path: Path) -> None:
    cases = CASES.with_name("mlps.csv")
    rows = passes(cases, tmp_path, "*/hip.wgmma-f32", "*/hip.mma", covering=2)
    assert {row["note"].split(";")[0] for row in rows} == {
        "4 warps",
        "8 warps",
        "wgmma, 16 samples a warp",
        "wgmma, 32 samples a warp",
    }
