"""Checks that the given files include only from folders below their own."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder builds on. It may also use what those do.
BUILDS_ON: dict[str, tuple[str, ...]] = {
    "base": (),
    "data": (),
    "arch": ("base",),
    "sim/gpu": ("arch",),
    "sim/kernel": ("sim/gpu",),
    "sim/operators": ("sim/kernel",),
    "sim/network": ("sim/operators",),
    "sim/cost": ("sim/network",),
    "workloads": ("sim/operators",),
    "sim/graph": ("sim/cost", "workloads"),
    "sim/training": ("sim/graph",),
    "sim/serving": ("sim/graph",),
    "sim/replay": ("sim/graph",),
    "readers/measurements": ("scenario",),
    "readers/compiled": ("sim/operators",),
    "readers": ("workloads",),
    "scenario": ("sim/training", "sim/serving", "sim/replay", "readers", "readers/compiled"),
    "study": ("scenario",),
    "validate": ("study", "readers/measurements"),
    "tools": ("base",),
    "app": ("validate",),
    "kernels": (),
}
# These alone read the files that are compiled into the binary.
READ_DATA = ("arch", "readers/compiled", "readers/measurements", "validate", "app")

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def layer_of(path: str) -> str | None:
    return next((layer for layer in BUILDS_ON if path.startswith(layer + "/")), None)


def reach_of(layer: str) -> set[str]:
    return {layer}.union(*(reach_of(lower) for lower in BUILDS_ON[layer]))


def violations(path: str) -> Iterator[str]:
    if path.startswith("tests/"):
        return
    layer = layer_of(path)
    if layer is None:
        yield f"{path}: its folder has no place in .ci/layering.py"
        return
    allowed = reach_of(layer) | ({"data"} if layer in READ_DATA else set())
    for number, line in enumerate(Path(path).read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        if match is None:
            continue
        bracket, header = match.groups()
        used = layer_of(header)
        if ".." in header or (used is None and bracket == '"'):
            yield f"{path}:{number}: write {header} as a path from the root, or a library's in <>"
        elif used is not None and used not in allowed:
            yield f"{path}:{number}: {layer} may use {', '.join(sorted(allowed))}, not {used}"


def main() -> int:
    found = [violation for path in sys.argv[1:] for violation in violations(path)]
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
