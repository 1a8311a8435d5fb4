"""Hardware counters, from Nsight Compute around rooftile-measure."""

import csv
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rooftile_collect.cases import Outcome
from rooftile_collect.results import Cells, Row

from rooftile_measure.build import find_tool
from rooftile_measure.deadline import Deadline
from rooftile_measure.folder import LAUNCH_COLUMNS, METRIC_COLUMNS, Folder
from rooftile_measure.worker import ListedCase, UnavailableError, Worker

# Nsight Compute writes its table when the program ends, so a run takes only a few kernels.
BATCH = 8

_PEAK_SHARES = (
    *("sm__throughput", "lts__throughput", "gpu__dram_throughput"),
    *("sm__pipe_tensor_cycles_active", "sm__pipe_fma_cycles_active", "sm__pipe_alu_cycles_active"),
    *(
        "sm__inst_executed_pipe_xu",
        "l1tex__data_pipe_lsu_wavefronts_mem_shared",
        "sm__warps_active",
    ),
)
_STALLS = (
    *("barrier", "branch_resolving", "dispatch_stall", "drain", "lg_throttle", "long_scoreboard"),
    *("math_pipe_throttle", "membar", "mio_throttle", "misc", "no_instruction", "not_selected"),
    *("selected", "short_scoreboard", "sleeping", "tex_throttle", "wait"),
)
_OTHERS = (
    *("gpu__time_duration.sum", "gpc__cycles_elapsed.max", "gpc__cycles_elapsed.avg.per_second"),
    *("dram__bytes_read.sum", "dram__bytes_write.sum", "lts__t_bytes.sum"),
    *("lts__t_sectors_srcunit_tex_op_read.sum", "lts__t_sectors_srcunit_tex_op_write.sum"),
    *("lts__t_sector_hit_rate.pct", "smsp__inst_issued.sum"),
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
    *(
        "launch__sm_count",
        "launch__waves_per_multiprocessor",
        "sm__maximum_warps_per_active_cycle_pct",
    ),
)


def metrics_for(compute_major: int) -> list[str]:
    stalls = [*_STALLS]
    stalls += ["imc_miss"] if compute_major < 10 else []
    stalls += ["gmma"] if compute_major == 9 else []
    return [
        *_OTHERS,
        *(f"{name}.avg.pct_of_peak_sustained_elapsed" for name in _PEAK_SHARES),
        *(f"smsp__average_warps_issue_stalled_{name}_per_issue_active.ratio" for name in stalls),
    ]


def read_launches(text: str, metrics: Sequence[str]) -> list[list[Cells]]:
    """From the raw page, a row for each metric of each launch. The host's name is left behind."""
    table = list(csv.DictReader(line for line in text.splitlines() if line.startswith('"')))
    units = table[0] if table else {}
    return [
        [
            {column: launch.get(column) for column in LAUNCH_COLUMNS}
            | dict(zip(METRIC_COLUMNS, (name, units[name], value.replace(",", "")), strict=True))
            for name in metrics
            if (value := launch.get(name)) and value != "n/a"
        ]
        for launch in table[1:]
    ]


def _complaint(text: str) -> str | None:
    errors = [line.removeprefix("==ERROR== ") for line in text.splitlines() if "==ERROR==" in line]
    return next((error for error in errors if "application returned" not in error), None)


def profile(
    worker_command: Sequence[str],
    cases: Sequence[ListedCase],
    compute_major: int,
    deadline: Deadline,
    folder: Folder,
) -> dict[ListedCase, Outcome]:
    """Returns at least one outcome. A case that has none can be tried again."""
    ncu = find_tool("ncu")
    if ncu is None:
        raise UnavailableError("Nsight Compute (ncu) is not installed")
    metrics = metrics_for(compute_major)
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "ncu.csv"
        command = [
            *(ncu, "--csv", "--page", "raw", "--print-units", "base", "--log-file", str(report)),
            # Its default would lock the clocks, which is a setting of the device.
            *("--clock-control", "none", "--cache-control", "all", "--profile-from-start", "off"),
            *("--metrics", ",".join(metrics), *worker_command),
            *("--cases", " ".join(str(case.number) for case in cases)),
        ]
        trouble = None
        try:
            outcomes = _follow(command, cases, deadline, folder)
        except UnavailableError as error:
            outcomes, trouble = {}, str(error)
        text = report.read_text(encoding="utf-8", errors="replace") if report.exists() else ""

    for line in text.splitlines():
        if line.startswith("=="):
            folder.log(line)
    launches = read_launches(text, metrics)
    profiled = [case for case, outcome in outcomes.items() if outcome.status == "measured"]
    others = {case: outcome for case, outcome in outcomes.items() if case not in profiled}
    # Nsight Compute also complains of a kernel's fault. Only the very first is blamed on it.
    by_kernel = any(one.status == "faulted" and case.place > 0 for case, one in others.items())
    if not any(launches) and not by_kernel and (trouble := _complaint(text) or trouble):
        raise UnavailableError(f"Nsight Compute does not work here: {trouble}")
    if len(launches) != len(profiled) or not all(launches):
        if others and profiled:  # a fault takes the table with it, so those before it run again
            return profile(worker_command, profiled, compute_major, deadline, folder) | others
        if others:
            return others
        raise UnavailableError(
            f"Nsight Compute reported on {sum(map(bool, launches))} of {len(profiled)} launches"
        )
    for case, launch in zip(profiled, launches, strict=True):
        known = outcomes[case].rows[0]
        rows = [
            Row("counters.csv", known.cells | cells | {"ID": case.place}, known.twin)
            for cells in launch
        ]
        outcomes[case] = Outcome("measured", rows)
    return outcomes


def _follow(
    command: Sequence[str], cases: Sequence[ListedCase], deadline: Deadline, folder: Folder
) -> dict[ListedCase, Outcome]:
    # Each kernel is replayed a dozen times, with its arrays saved and restored.
    patience_s = 2 * max(case.patience_s for case in cases)
    worker = Worker(command, 3 * patience_s, deadline, folder.log)
    outcomes = {}
    try:
        for case in cases:
            outcomes[case] = worker.answer(patience_s)
            if outcomes[case].status == "faulted":
                return outcomes
        worker.wait_for_exit(patience_s)
    finally:
        worker.stop()
    return outcomes
