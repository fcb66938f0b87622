"""What a run gives: rows for a DataFrame, text for a terminal, and a table for a notebook."""

import csv
import html
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Row = dict[str, Any]

SHOWN = (
    "case",
    "kernel",
    "verdict",
    "time_us",
    "tflops",
    "gbps",
    "speedup_over_peer",
    "error_ratio",
    "reason",
)
NUMBERS = {"time_us", "low_us", "high_us", "tflops", "gbps", "flops", "bytes", "error_ratio"}
NUMBERS |= {"roofline_share", "speedup_over_peer", "speedup_over_tf32_peer", "occupancy", "clock_mhz"}
COUNTS = {"samples", "repeats", "registers", "spill_bytes", "shared_bytes"}
TRUTHS = {"best", "is_peer", "allowed"}


def typed(column: str, text: str) -> object:
    if column in TRUTHS:
        return text == "true"
    if column in NUMBERS | COUNTS:
        return None if not text else int(text) if column in COUNTS else float(text)
    # The file keeps a spreadsheet from taking text for a formula.
    return text[1:] if re.match("' *[=+@-]", text) else text


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return [{column: typed(column, text) for column, text in row.items()} for row in csv.DictReader(file)]


class Results(list[Row]):
    """One dict for each result, with the columns of results.csv. `pandas.DataFrame(results)` takes it."""

    def __init__(self, rows: Iterable[Row], *, exit_status: int, text: str, doubts: list[str]) -> None:
        super().__init__(rows)
        #: The command's: 0 if all passed, 1 for a failure or a regression, 2 if there are `doubts`.
        self.exit_status = exit_status
        #: The rankings, diagnoses and summary, as the command prints them.
        self.text = text
        #: Why the run proves less than was asked for.
        self.doubts = doubts

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self)

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        def cell(value: object) -> str:
            text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
            return f"<td>{html.escape(text)}</td>"

        head = "".join(f"<th>{column}</th>" for column in SHOWN)
        body = "".join(f"<tr>{''.join(cell(row[column]) for column in SHOWN)}</tr>" for row in self)
        doubts = "".join(f"<p>{html.escape(doubt)}</p>" for doubt in self.doubts)
        details = (
            f"<details><summary>Rankings and diagnoses</summary><pre>{html.escape(self.text)}</pre></details>"
        )
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{doubts}{details}"
