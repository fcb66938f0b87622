from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nnbench._results import Results


class RequestError(Exception):
    """The request cannot be carried out, as when the command exits with status 2."""


class VerificationError(AssertionError):
    """A kernel failed, crashed or timed out, or could not be checked."""

    def __init__(self, message: str, results: "Results | None" = None) -> None:
        super().__init__(message)
        self.results = results
