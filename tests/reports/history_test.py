"""`nnbench history`, on runs with planted changes."""

import json
import math
import os
import random
import subprocess

import pytest
from readers_test import FAILED, HOSTILE, STORED, TIMED, nnbench, result, save

SHAPES = {
    "step": lambda run: 1.08 if run >= 120 else 1,
    "gain": lambda run: 0.9 if run >= 199 else 1,
    "drift": lambda run: 1 + 0.0005 * run,
    "late-drift": lambda run: 1 + 0.002 * max(run - 150, 0),
    "spike": lambda run: 1.5 if run == 77 else 1,
} | {f"steady-{number}": lambda _: 1 for number in range(25)}


def write_run(folder, number, results, **fields):
    path = save(folder / f"{number * 37 % 211}.json", results)
    date = f"2025-01-01T{number // 60:02}:{number % 60:02}:00Z"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"label": f"c{number}", "date": date} | fields))
    return path


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    noise = random.Random(1)
    for number in range(200):
        results = [
            result(TIMED, name, "hip.k", 100 * shape(number) * math.exp(noise.gauss(0, 0.01)))
            for name, shape in SHAPES.items()
        ]
        if number == 50:
            results[-1] = result(FAILED, "steady-24", "hip.k")
        write_run(folder, number, results)
    return nnbench(folder, "history", *sorted(folder.glob("*.json")))


@pytest.mark.parametrize("width", [1300, 390])
def test_200_runs_show_their_steps_and_drifts_and_nothing_else(browser, history, width):
    browser.open(history, width, "history.html")
    assert "30 results over 200 labels; 4 changed" in browser.find("header").text
    assert browser.overflowing("html, .trend") == []
    assert browser.driver.execute_script("return document.querySelectorAll('*').length") < 1000
    assert "c99" in (tip := browser.tooltip_at(".trend svg")) or "c100" in tip

    browser.click(browser.find("[name=onlyMarked]"))
    names = [text.split("/")[1] for text in browser.texts(".trend h3")]
    said = dict(zip(names, browser.texts(".trend ul"), strict=True))
    assert names[-2:] == ["gain", "steady-24"]
    assert said["steady-24"] == "last failed at c50"
    for name, kind, percent in [
        ("step", "step", 8),
        ("gain", "step", -10),
        ("drift", "drift", 10),
        ("late-drift", "drift", 10),
    ]:
        words = said[name].split()
        assert (words[0], float(words[1][:-1])) == (kind, pytest.approx(percent, abs=2.5))
    assert said["step"].endswith("at c120")
    assert (len(browser.texts(".trend .step")), len(browser.texts(".trend .drift"))) == (2, 2)


def test_labels_stay_text_and_unlike_runs_stay_apart(browser, tmp_path):
    hot = {"method": STORED["method"] | {"cold_cache": not STORED["method"]["cold_cache"]}}
    paths = [
        write_run(tmp_path, 0, [result(TIMED, HOSTILE[0], "hip.k", 100)], label=HOSTILE[2]),
        write_run(tmp_path, 1, [result(TIMED, HOSTILE[0], "hip.k", 200)], label=HOSTILE[3]),
        write_run(tmp_path, 2, [result(TIMED, HOSTILE[0], "hip.k", 70)], label=HOSTILE[3], **hot),
    ]
    browser.open(nnbench(tmp_path, "history", *paths), page="history.html")
    assert browser.texts(".trend ul") == [f"step +100.0% at {HOSTILE[3]}", ""]
    assert (len(browser.texts("img")), len(browser.texts("script"))) == (0, 2)


def test_no_times_and_a_foreign_page_are_refused(tmp_path):
    def refusal(path):
        command = [os.environ["NNBENCH_PROGRAM"], "history", path, "--out", tmp_path]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 2
        return done.stderr

    assert "none of these results has a time" in refusal(
        write_run(tmp_path, 0, [result(FAILED, "a", "hip.k")])
    )
    (tmp_path / "history.html").write_text("mine")
    assert "--out" in refusal(write_run(tmp_path, 1, [result(TIMED, "a", "hip.k", 100)]))
    assert (tmp_path / "history.html").read_text() == "mine"
