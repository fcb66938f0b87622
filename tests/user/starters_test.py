"""Every operation's starter, as `nnbench new` spells it in the other languages."""

import json
import os
import subprocess
from pathlib import Path

import pytest

OPERATIONS = sorted(path.stem for path in Path(__file__).parents[2].glob("kernels/*/starter/*.slang"))


@pytest.mark.parametrize(("language", "device"), [("glsl", "llvmpipe"), ("hip", "emulator")])
def test_each_starter_passes(bench, language, device):
    assert len(OPERATIONS) > 5
    words = []
    for operation in OPERATIONS:
        bench("new", operation, operation, "--language", language)
        words += ["--kernel", f"{operation}.toml"]
    words += ["--device", device, "--suite", "smoke", "--dtype", "f16"]
    listed = json.loads(
        subprocess.check_output([os.environ["NNBENCH_PROGRAM"], "list", "--json", *words], cwd=bench.folder)
    )
    cheapest = {
        each["operation"]: each["id"] for each in sorted(listed["cases"], key=lambda each: -each["flops"])
    }
    said = bench(*words, "--verify-only", "--filter", *(f"{case}/user.*" for case in cheapest.values()))
    assert f": {len(OPERATIONS)} pass" in said


@pytest.mark.skipif("cuda" not in os.environ["NNBENCH_PLATFORMS"], reason="built without CUDA")
def test_a_cuda_starter_compiles_with_nvcc(bench):
    bench("new", "mlp-train", "k", "--language", "cuda")
    assert (
        bench("compile", "k.toml", "--case", "mlp-train batch=9 inputs=4 width=8 hidden=1 outputs=2").count(
            "registers"
        )
        >= 4
    )


def test_an_unknown_language_is_refused(bench):
    assert "glsl, hip, cuda" in bench("new", "sgd", "k", "--language", "metal", status=2)
    assert not list(bench.folder.iterdir())
