"""One launch of a Triton kernel."""

from dataclasses import dataclass, field
from typing import Any

import triton

from rooftile_collect.cases import UnsupportedError

# How each matrix instruction shows in PTX or AMDGCN, and its name in a device's description.
_INSTRUCTIONS = {
    "tcgen05.mma": "tcgen05",
    "wgmma.mma_async": "wgmma",
    "mma.sync": "mma",
    "v_mfma": "mfma",
}


@dataclass(frozen=True)
class Launch:
    kernel: Any
    grid: tuple[int, ...]
    arguments: tuple[object, ...]
    options: dict[str, int] = field(default_factory=dict)

    def run(self) -> Any:
        """Returns the compiled kernel, or None in the interpreter."""
        try:
            return self.kernel[self.grid](*self.arguments, **self.options)
        except triton.OutOfResources as error:
            raise UnsupportedError(f"this tiling needs too much {error.name}") from error

    def compile(self) -> Any:
        """Fills Triton's cache on disk. It runs nothing, so the arrays may be on `meta`."""
        return self.kernel.warmup(*self.arguments, grid=self.grid, **self.options)


def assembly_of(compiled: Any) -> str:
    return str(compiled.asm["ptx" if compiled.metadata.target.backend == "cuda" else "amdgcn"])


def instruction_of(compiled: Any) -> str | None:
    assembly = assembly_of(compiled)
    return next((name for text, name in _INSTRUCTIONS.items() if text in assembly), None)
