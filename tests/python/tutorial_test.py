"""Follows a tutorial as its reader would."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def shape_of(line):
    """The last digits of an error depend on the processor."""
    return re.sub(r"-?\d[\d.]*(e[-+]?\d+)?", "#", " ".join(line.split()))


def run_as_reader(command, folder):
    words = shlex.split(command)
    words[0] = sys.executable if words[0] == "python" else words[0]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    return subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)


def follow(page, folder):
    """A block of Python names its file in its first line, and a diff changes the file that it fits.

    The commands of `console` blocks are run, and must print the lines that are shown. Gives their statuses.
    """
    statuses = []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        first, *rest = block.splitlines()
        if language == "python":
            (folder / first.removeprefix("# ")).write_text(block)
        elif language == "diff":
            old, new = first[1:], rest[0][1:]
            [file] = [each for each in folder.glob("*.py") if old in each.read_text()]
            file.write_text(file.read_text().replace(old, new))
        elif language == "console":
            run = run_as_reader(first.removeprefix("$ "), folder)
            printed = set(map(shape_of, run.stdout.splitlines()))
            assert [line for line in rest if shape_of(line) not in printed] == [], run.stdout + run.stderr
            statuses.append(run.returncode)
    return statuses


def test_from_a_pytorch_function_to_a_verified_triton_kernel(tmp_path):
    assert follow(ROOT / "docs/operation-tutorial.md", tmp_path) == [1, 0]


def test_from_a_triton_kernel_to_a_diagnosis_and_a_ranking(tmp_path):
    assert follow(ROOT / "docs/python-tutorial.md", tmp_path) == [1, 0]
    ranking = run_as_reader("python rank.py", tmp_path)
    assert re.search(r"user\.mine +pass +\d.*×", ranking.stdout), ranking.stdout + ranking.stderr
