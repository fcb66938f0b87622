"""Exceptions as a user wants to read them: without nnbench's own frames."""

import itertools
import traceback
from pathlib import Path

from nnbench._errors import RequestError

OWN_FOLDERS = (Path(__file__).parent, Path(__file__).parent / "_export")


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def is_installed(file: str) -> bool:
    """Whether it is part of a library, and not the user's own."""
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Of a run of frames in libraries, only the first and the last."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).parent not in OWN_FOLDERS
        and not frame.filename.startswith("<frozen importlib")
    ]
    kept = []
    for is_library, group in itertools.groupby(frames, lambda frame: is_installed(frame.filename)):
        run = list(group)
        kept += [run[0], run[-1]] if is_library and len(run) > 2 else run
    return kept


def cause_of(error: BaseException) -> str:
    """One line."""
    return printable(" ".join(f"{type(error).__name__}: {error}".removesuffix(": ").split())[:400])


def traceback_of(error: BaseException) -> str:
    """The exceptions that led to it come first. A deep recursion or a long message is cut in the middle."""
    lines: list[str] = []
    while True:
        own = [
            f"{frame.filename}:{frame.lineno} in {frame.name}: {frame.line}" for frame in users_frames(error)
        ]
        own += "".join(traceback.format_exception_only(error)).splitlines()
        lines[:0] = [line.removesuffix(": ")[:400] for line in own]
        if error.__cause__ is None or isinstance(error, RequestError) or len(lines) > 40:
            break
        error = error.__cause__
    return printable("\n".join(lines if len(lines) <= 40 else [*lines[:19], "...", *lines[-20:]]))
