import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_layers.py"


def check(root, source, line):
    for name in (
        "harness/core/case.hpp",
        "harness/run/job.hpp",
        "harness/user/when.hpp",
        "kernels/conv/a.slang",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / source).parent.mkdir(parents=True, exist_ok=True)
    (root / source).write_text(f"// first\n{line}\n")
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True, check=False)


def test_a_downward_include_passes(tmp_path):
    assert check(tmp_path, "harness/verify/x.cpp", '#include "harness/core/case.hpp"').returncode == 0


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("harness/core/x.cpp", '#include "harness/run/job.hpp"'),
        ("harness/core/x.hpp", "#  include <harness/run/job.hpp>"),
        ("harness/core/x.cpp", '#include "../run/job.hpp"'),
        ("harness/verify/x.cpp", '#include "harness/user/when.hpp"'),
        ("harness/timing/x.slang", "import kernels.conv.a;"),
    ],
)
def test_an_upward_or_sideways_include_fails(tmp_path, source, line):
    done = check(tmp_path, source, line)
    assert done.returncode == 1
    assert done.stderr.startswith(f"{source}:2: ")


def test_a_folder_needs_a_layer(tmp_path):
    assert "harness/new is in no layer" in check(tmp_path, "harness/new/x.cpp", "").stderr
