"""The sm_90a product on the emulator. The planner picks the code paths, so all but multicast must be met."""

import csv
import os
import subprocess
from pathlib import Path

CASES = Path(__file__).with_name("hopper_cases.csv")
PATHS = {
    "split reduction",
    "tensor stores",
    "element stores",
    "long steps",
    "packed factor",
    "transposed a",
    "transposed b",
    "tiles of 64 rows",
    "tiles of 128 rows",
}


def test_every_path_passes(tmp_path: Path) -> None:
    command = [os.environ["NNBENCH_PROGRAM"], "--device", "emulator", "--cases", str(CASES), "--verify-only"]
    outcome = subprocess.run(
        [*command, "--out", tmp_path, "--filter", "*/hip.wgmma", "*/hip.wgmma-tf32"],
        capture_output=True,
        text=True,
    )
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr

    with (tmp_path / "results.csv").open(encoding="utf-8-sig") as file:
        passed = [row for row in csv.DictReader(file) if row["verdict"] == "pass"]
    assert len(passed) == len(CASES.read_text().splitlines()) - 1
    assert {variant for row in passed for variant in row["note"].split(";")} >= PATHS
