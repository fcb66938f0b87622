"""Exceptions as a user wants to read them: without nnbench's own frames."""

import traceback
from pathlib import Path

from nnbench._errors import RequestError

OWN_FOLDERS = (Path(__file__).parent, Path(__file__).parent / "_export")


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).parent not in OWN_FOLDERS
        and not frame.filename.startswith("<frozen importlib")
    ]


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
