"""What the tests of users' sources share: a scratch folder, and the command."""

import json
import os
import subprocess
from pathlib import Path

import pytest


class Bench:
    sources = Path(__file__).with_name("sources")

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def manifest(self, source, rest, dtypes=("f32",), op="sgd", file="k.toml"):
        head = f'name = "k"\nop = "{op}"\nsource = {json.dumps(str(source))}\ndtypes = {json.dumps(dtypes)}\n'
        return self.write(file, head + rest)

    def __call__(self, *words, status=0, **environment):
        done = subprocess.run(
            [os.environ["NNBENCH_PROGRAM"], *map(str, words)],
            capture_output=True,
            text=True,
            check=False,
            cwd=self.folder,
            env=os.environ | environment,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def run(self, device, *words, case="sgd count=301 lr=0.1 decay=0.1 dtype=f32", status=0):
        words = ("--device", device, "--case", case, "--filter", "*/user.*", "--shrink", "0", *words)
        return self("--kernel", "k.toml", *words, status=status)

    def check(self, device, **options):
        return self.run(device, "--verify-only", **options)

    def results(self):
        return json.loads((self.folder / "nnbench-results/results.json").read_text())


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
