"""Checks that each folder includes only itself and the layers below it. docs/architecture.md draws them."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    ["harness/core"],
    ["harness/io"],
    ["references", "harness/backends", "harness/suites"],
    ["cases", "harness/timing", "reports"],
    ["kernels", "harness/verify", "harness/user"],
    ["faults", "harness/run"],
    ["harness/cli", "python", "apps"],
]
LAYER_OF = {folder: layer for layer, folders in enumerate(LAYERS) for folder in folders}
SOURCES = {".cpp", ".hpp", ".inc", ".hip", ".hiph", ".slang"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]|\s*(?:__exported\s+)?import\s+([\w.]+)\s*;')


def folder_of(path: Path) -> str:
    return "/".join(path.parts[: 2 if path.parts[0] == "harness" else 1])


def is_device_library(path: Path) -> bool:
    """Any GPU source may use these, a user's too. They are no part of the host's code."""
    return path.is_relative_to("kernels/common") and path.suffix in {".hiph", ".slang"}


def includes(root: Path, source: Path) -> Iterator[tuple[int, Path]]:
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if found := INCLUDE.match(line):
            name = found[1] or found[2].replace(".", "/") + ".slang"
            target = next((base / name for base in (source.parent, root) if (base / name).is_file()), None)
            if target is not None and target.resolve().is_relative_to(root):
                yield number, target.resolve().relative_to(root)


def breaches(root: Path) -> Iterator[str]:
    for top in sorted({folder.split("/")[0] for folder in LAYER_OF}):
        for source in sorted(path for path in (root / top).rglob("*") if path.suffix in SOURCES):
            name = source.relative_to(root)
            own = folder_of(name)
            if own not in LAYER_OF:
                yield f"{name}: {own} is in no layer"
                continue
            for line, target in includes(root, source):
                other = folder_of(target)
                is_below = LAYER_OF.get(other, len(LAYERS)) < LAYER_OF[own]
                if other != own and not is_below and not is_device_library(target):
                    yield f"{name}:{line}: {own} may not include {target}, which is not in a lower layer"


if __name__ == "__main__":
    sys.exit("\n".join(breaches(Path(sys.argv[1]).resolve())) or None)
