"""`run` and `verify`. They turn keywords into the command's options, and its events into results."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from nnbench._command import events_of
from nnbench._errors import RequestError, VerificationError
from nnbench._kernel import Kernel
from nnbench._pickling import write_kernel_file
from nnbench._results import Results, read_rows

# A function, or the path of a manifest or of a Python file.
KernelSource = Kernel[..., Any] | str | os.PathLike[str]
Texts = str | Iterable[str] | None

MOST_DIAGNOSES = 3


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def as_options(keywords: Mapping[str, Any]) -> list[str]:
    words = []
    for keyword, value in keywords.items():
        flag = "--" + keyword.replace("_", "-")
        if isinstance(value, bool):
            words += [flag] if value else []
        else:
            words += [word for item in listed(value) for word in as_words(flag, str(item))]
    return words


def as_words(flag: str, value: str) -> list[str]:
    """After `=`, a value cannot be taken for an option."""
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


@contextlib.contextmanager
def progress_line(is_shown: bool) -> Iterator[Any]:
    """Each line replaces the last, which a notebook understands too."""
    width = 0

    def show(text: str) -> None:
        nonlocal width
        if is_shown and (text or width):
            print(f"\r{text:{width}.78}", end="" if text else "\r", file=sys.stderr, flush=True)
            width = min(len(text), 78)

    try:
        yield show
    finally:
        show("")


def follow(arguments: list[str], out: Path, progress: bool) -> tuple[Results, list[str]]:
    """Also gives the text of each case on which some kernel failed."""
    texts: list[str] = []
    failed: list[str] = []
    last: dict[str, Any] = {}
    with progress_line(progress) as show:
        for last in events_of([*arguments, *as_words("--out", str(out))]):
            if last["event"] == "progress":
                show(f"[{last['number']}/{last['total']}] {last['text']}")
            elif last["event"] == "notice":
                show("")
                print(f"nnbench: {last['text']}", file=sys.stderr)
            else:
                texts.append(last["text"])
                failed += [last["text"]] if last.get("has_failure") else []
    rows = read_rows(out / "results.csv") if last["is_written"] else []
    return Results(rows, exit_status=last["exit_status"], text="".join(texts), doubts=last["doubts"]), failed


def run_sources(
    sources: list[KernelSource], out: str | os.PathLike[str] | None, progress: bool, options: dict[str, Any]
) -> tuple[Results, list[str]]:
    functions = [source for source in sources if isinstance(source, Kernel)]
    files = [source for source in sources if not isinstance(source, Kernel)]
    if any(callable(file) for file in files):
        raise TypeError("a function needs the decorator @nnbench.kernel(OPERATION)")
    folder = Path(tempfile.mkdtemp(prefix="nnbench-"))
    failed: list[str] = []
    try:
        if functions:
            files.append(folder / "kernels.py")
            write_kernel_file(functions, folder / "kernels.py")
        results, failed = follow(
            as_options({"kernel": files} | options), Path(out or folder / "out"), progress
        )
    finally:
        # The command that reproduces a failure names the file of the functions.
        shutil.rmtree(folder / "out" if failed and functions else folder, ignore_errors=True)
    return results, failed


def case_options(cases: Texts | os.PathLike[str]) -> dict[str, Any]:
    def is_file(case: object) -> bool:
        return isinstance(case, os.PathLike) or "=" not in str(case)

    given = listed(cases)
    return {"case": [each for each in given if not is_file(each)], "cases": list(filter(is_file, given))}


def run(
    kernels: KernelSource | Iterable[KernelSource] = (),
    *,
    cases: Texts | os.PathLike[str] = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> Results:
    """Checks and times the kernels, beside the built-in ones. A failure is a result, and raises nothing.

    `cases` are as `--case` takes them, or files. With `out`, the reports are kept there. Other keywords are
    the command's options: `suite="edge"`, `dtype="bf16"`, `filter=["*/user.*"]`, `peer="torch"`, `hot=True`.
    """
    return run_sources(listed(kernels), out, progress, case_options(cases) | options)[0]


def verify(
    kernels: KernelSource | Iterable[KernelSource],
    *,
    cases: Texts | os.PathLike[str] = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **options: Any,
) -> Results:
    """Checks only these kernels, on the `edge` suite unless `cases` or `suite` says otherwise.

    Raises VerificationError, with the diagnosis, unless they pass. It takes the keywords of `run`.
    """
    __tracebackhide__ = True
    sources = listed(kernels)
    if not sources:
        raise RequestError("there is no kernel to verify")
    defaults = {"verify_only": True, "suite": "edge" if cases is None else None, "no_builtin": True}
    results, failed = run_sources(sources, out, progress, defaults | case_options(cases) | options)
    if results.exit_status == 0:
        return results
    bad = [row for row in results if row["verdict"] not in ("pass", "unsupported")]
    lines = [f"{len(bad)} of {len(results)} results did not pass"] if bad else []
    lines += [*results.doubts, *(failed[:MOST_DIAGNOSES] or [results.text])]
    if len(failed) > MOST_DIAGNOSES:
        lines.append(
            f"{len(failed) - MOST_DIAGNOSES} more cases failed; the exception's `results` has them all"
        )
    raise VerificationError("\n".join(lines), results)
