"""A scratch folder with a graph in it, and the command."""

import json
import os
import subprocess

import pytest

GATED = """gated (float[rows, cols] a, float[rows, cols] b) => (float[rows, cols] y) {
    g = Gelu(a)
    y = Mul(g, b)
}"""


class Bench:
    gated = GATED

    def __init__(self, folder):
        self.folder = folder

    def graph(self, text=GATED, metadata=None, file="op.onnxtxt"):
        entries = ", ".join(f'"nnbench.{key}" : "{value}"' for key, value in (metadata or {}).items())
        more = f", metadata_props: [{entries}]" if entries else ""
        (self.folder / file).write_text(f'<ir_version: 10, opset_import: ["" : 23]{more}>\n{text}\n')

    def __call__(self, *words, status=0):
        command = [os.environ["NNBENCH_PROGRAM"], *words]
        done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=self.folder)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr * (words[0] != "list" or status != 0)

    def start(self, text=GATED, metadata=None, language="glsl"):
        """Writes the graph and its starter k. GLSL compiles the soonest."""
        self.graph(text, metadata)
        self("new", "--op", "op.onnxtxt", text.split()[0], "k", "--language", language)

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text, text
        (self.folder / file).write_text(text.replace(old, new))

    def cases(self, *words):
        return json.loads(self("list", "--json", "--op", "op.onnxtxt", "--device", "cpu", *words))["cases"]

    def run(self, *words, status=0):
        return self("--op", "op.onnxtxt", "--kernel", "k.toml", "--device", "cpu", *words, status=status)

    def check(self, case, *words, status=0):
        self.run("--case", case, "--verify-only", "--shrink", "0", *words, status=status)
        return self.results()[0]

    def results(self):
        return json.loads((self.folder / "nnbench-results/results.json").read_text())["results"]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
