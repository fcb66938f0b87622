"""Reads the reports as their users do: in Firefox, and with CSV, XML, JSON and Markdown parsers."""

import copy
import csv
import json
import os
import random
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from selenium.webdriver.support.ui import Select

STORED = json.loads((Path(__file__).parent / "version-1/results.json").read_text())
TIMED, FAILED, PEER = STORED["results"]
HOSTILE = [
    "<img src=x>",
    "=1+1",
    "</script><script>alert(1)</script><!--",
    '"><img src=x>,{{ title }}',
    "a|b\\|`c` **d** [e](http://f.invalid) @g &amp;",
]


def result(model, name, kernel, time_us=None, operation="blur"):
    made = copy.deepcopy(model) | {"kernel": kernel, "promise": {}}
    made["case"] |= {"id": f"{operation}/{name}/f16", "name": name, "operation": operation}
    if time_us:
        made["timing"] = {"median_us": time_us, "low_us": time_us * 0.99, "high_us": time_us * 1.01}
    return made


def save(path, results, device="Card"):
    devices = [STORED["devices"][0] | {"name": device, "drivers": {"vulkan": device}}]
    results = [each | {"device": device} for each in results]
    path.write_text(
        json.dumps(STORED | {"shards": [], "command": device, "devices": devices, "results": results})
    )
    return path


def nnbench(folder, *arguments):
    command = [os.environ["NNBENCH_PROGRAM"], *arguments, "--out", folder / "out"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode in (0, 1), finished.stderr
    return folder / "out"


@pytest.fixture
def small_set(tmp_path):
    unsupported = {
        "verdict": "unsupported",
        "reason": "needs an odd size",
        "failure": None,
        "error_ratio": None,
    }
    results = [
        result(TIMED, "a", "vulkan.tiled", 900),
        result(TIMED, "a", "vulkan.direct", 20000),
        result(PEER, "a", "torch.eager", 1800),
        result(FAILED, "a", "user.broken"),
        result(TIMED, "b", "hip.rows", 80, "sharpen"),
        result(FAILED, "b", "hip.odd", None, "sharpen") | unsupported,
    ]
    return save(tmp_path / "small.json", results)


def test_the_page_sorts_filters_and_draws(browser, tmp_path, small_set):
    browser.open(nnbench(tmp_path, "report", small_set))
    assert browser.texts(".counts li") == ["4 pass", "1 fail", "1 unsupported"]
    assert "only the last column" in browser.find("#failures").text
    assert browser.texts("#scores b") == browser.texts("#speedup .bar b") == ["2.00×"]
    assert "f16 matrix 100 TFLOPS" in browser.texts("#roofline .roof-label")
    assert len(browser.texts("#operations .bar")) == 3
    browser.click(browser.find("[name=everyKernel]"))
    assert len(browser.texts("#operations .bar")) == 4

    times = ["80.0 µs", "900 µs", "1800 µs", "20.0 ms"]
    browser.sort_by("Time")
    assert browser.column("Time") == [*times, "", ""]
    browser.sort_by("Time")
    assert browser.column("Time") == [*reversed(times), "", ""]

    Select(browser.find("[name=operation]")).select_by_value("sharpen")
    assert browser.column("Kernel") == ["hip.rows ★", "hip.odd"]
    assert "sharpen/b/f16/hip.rows" in browser.tooltip_at("#roofline .points")
    browser.find("[name=text]").send_keys("ODD size")
    assert browser.column("Notes") == ["needs an odd size"]
    assert not browser.find("#roofline").is_displayed()
    browser.click(browser.find("#results tbody td"))
    assert "size=8x8" in browser.find("#results .details").text


def test_two_sets_stand_side_by_side_even_in_a_narrow_window(browser, tmp_path, small_set):
    later = save(tmp_path / "later.json", [result(TIMED, "a", "vulkan.tiled", 450)])
    browser.open(nnbench(tmp_path, "report", small_set, later), width=390)
    assert browser.texts("#roofline h3") == ["Card [small]", "Card [later]"]
    assert browser.column("Card [later]", "side-by-side") == ["450 µs"]
    assert browser.column("Ratio", "side-by-side") == ["0.50×"]
    assert browser.overflowing("html, #results .scroll, #side-by-side .scroll") == []


def test_a_regression_is_among_the_tiles_and_has_one_time(browser, tmp_path):
    slower = result(TIMED, "a", "vulkan.tiled", 300)
    slower["timing"]["remeasured_us"] = [200, 200, 201]
    old = save(tmp_path / "old.json", [result(TIMED, "a", "vulkan.tiled", 100)])
    browser.open(nnbench(tmp_path, "compare", old, save(tmp_path / "new.json", [slower])), width=390)
    assert browser.texts(".counts li") == ["1 pass", "1 regressed"]
    assert "100 µs → 200 µs" in browser.find("#baseline").text
    assert browser.column("Time") == ["200 µs"]
    assert browser.column("Interval") == ["±1.0%"]
    assert browser.overflowing("html, #baseline .list") == []


def test_ten_thousand_results_stay_quick(browser, tmp_path):
    times = random.Random(1)
    results = [
        result(
            TIMED if kernel else PEER,
            f"case-{case}",
            f"hip.k{kernel}",
            times.uniform(60, 9000),
            f"op{case % 9}",
        )
        for case in range(1000)
        for kernel in range(10)
    ]
    folder = nnbench(tmp_path, "report", save(tmp_path / "large.json", results))
    start = time.monotonic()
    browser.open(folder)
    browser.sort_by("Time")
    assert browser.texts("#results [role=status]") == ["10000 rows"]
    # The count of elements is what keeps it quick, and unlike the clock it is the same on a busy machine.
    assert browser.driver.execute_script("return document.querySelectorAll('*').length") < 5000
    browser.click(browser.find("#results .more"))
    assert len(browser.column("Time")) == 300
    browser.find("[name=text]").send_keys("/case-123/")
    assert len(browser.column("Time")) == 10
    assert time.monotonic() - start < 60


@pytest.mark.parametrize("text", HOSTILE)
def test_a_hostile_name_stays_text(browser, tmp_path, text):
    failed = result(FAILED, text, "user.broken", None, text) | {"reason": text}
    failed["failure"] |= {"pattern": text, "reproduce": text}
    results = [result(TIMED, text, text, 100, text), result(PEER, text, "cudnn", 50, text), failed]
    old = save(tmp_path / "old.json", [result(TIMED, text, text, 50, text)], "Card")
    folder = nnbench(tmp_path, "compare", old, save(tmp_path / "new.json", results, text))
    case = f"{text}/{text}/f16"

    browser.open(folder)
    assert browser.driver.title == f"nnbench: {text}"
    assert browser.column("Case") == [case] * 3
    assert f"{case}/{text}" in browser.texts("#baseline code")
    assert browser.texts("#failures dd").count(text) == 3
    assert (len(browser.texts("img")), len(browser.texts("script"))) == (0, 2)

    with open(folder / "results.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"].removeprefix("'") for row in rows] == [text] * 3
    assert not any(cell.startswith("=") for row in rows for cell in row.values())

    assert [test.get("classname") for test in ElementTree.parse(folder / "junit.xml").iter("testcase")] == [
        case
    ] * 3
    assert json.loads((folder / "benchmark.json").read_bytes())["benchmarks"][0]["name"] == f"{case}/{text}"

    blocks = MarkdownIt().enable("table").parse((folder / "summary.md").read_text(encoding="utf-8"))
    spans = [span for block in blocks for span in block.children or []]
    assert {span.type for span in spans} == {"text", "code_inline", "strong_open", "strong_close"}
    assert {case, text, f"{case}/{text}"} <= {span.content for span in spans if span.type == "code_inline"}
    assert any(f"Device: {text};" in span.content.replace("\u2060", "") for span in spans)
    assert not any("@g" in span.content for span in spans if span.type == "text")


def test_control_characters_and_stray_bytes_leave_every_file_well_formed(tmp_path):
    name = "a\x00\x1b\r\n\uf7ff\uffff"
    results = [result(TIMED, name, "vulkan.k", 100), result(FAILED, name, "user.k") | {"reason": name}]
    folder = nnbench(tmp_path, "report", save(tmp_path / "odd.json", results, name))
    for file in folder.iterdir():
        assert not set(file.read_bytes().decode()) & set("\x00\x1b\r")
    test = next(ElementTree.parse(folder / "junit.xml").iter("testcase"))
    assert test.get("classname") == r"blur/a\x00\x1b\x0d \xff\xef\xbf\xbf/f16"
    assert json.loads((folder / "results.json").read_bytes())["results"][0]["case"]["name"] == name
