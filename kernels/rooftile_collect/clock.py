"""The SM clock within a run: cycles over time, as kernels/common/clock_stamp.h counts it."""

from collections import defaultdict
from collections.abc import Sequence

# For each block of the stamping kernel: its SM, that SM's cycles, and the GPU's nanoseconds.
Stamp = Sequence[Sequence[int]]


def stamped_clock_mhz(stamps: Sequence[Stamp]) -> float | None:
    """From stamps 0 to 1, 2 to 3 and so on, on the slowest SM: idle ones run faster."""
    cycles: dict[int, int] = defaultdict(int)
    time_ns: dict[int, int] = defaultdict(int)
    for first, second in zip(stamps[::2], stamps[1::2], strict=True):
        starts = {block[0]: block for block in first}
        for sm, end in {block[0]: block for block in second}.items():
            start = starts.get(sm, end)
            if end[1] > start[1] and end[2] > start[2]:
                cycles[sm] += end[1] - start[1]
                time_ns[sm] += end[2] - start[2]
    clocks = [1000 * cycles[sm] / time_ns[sm] for sm in cycles]
    return float(round(min(clocks))) if clocks else None
