import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PROGRAM = os.environ.get("NNBENCH_PROGRAM", "nnbench")

sys.path.insert(0, str(Path(__file__).parents[2] / "python"))
if os.path.dirname(PROGRAM):
    os.environ["PATH"] = os.path.dirname(PROGRAM) + os.pathsep + os.environ["PATH"]
os.environ["NNBENCH_PYTHON"] = sys.executable


class Command:
    """nnbench, run in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, environment=None):
        return subprocess.run(
            [PROGRAM, *arguments],
            cwd=self.folder,
            capture_output=True,
            text=True,
            env=os.environ | (environment or {}),
        )

    def on_source(self, source, *arguments):
        (self.folder / "mine.py").write_text("import nnbench\n" + textwrap.dedent(source))
        return self("--kernel", "mine.py", "--no-builtin", "--device", "cpu", "--shrink", "0", *arguments)

    def results(self):
        return json.loads((self.folder / "nnbench-results/results.json").read_text())["results"]

    def by_kernel(self):
        return {result["kernel"].removeprefix("user."): result for result in self.results()}


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)
