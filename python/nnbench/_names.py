import re

from nnbench._errors import RequestError


def name_of(function: object, given: str | None) -> str:
    """Of an operation or a model. It goes into ids and the names of files."""
    if given is None:
        own = getattr(function, "__name__", type(function).__name__)
        words = re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", own).lower())
        given = "_".join(words) or "function"
    if not re.fullmatch("[a-z][a-z0-9_-]{0,63}", given):
        raise RequestError(
            f"{given!r} cannot be a name: give name= as a lower-case letter, "
            "and then up to 63 of a-z, 0-9, _ and -"
        )
    return given
