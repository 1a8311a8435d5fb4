"""The command line of kernels/measure: prepare, measure, and sum up."""

import argparse
import contextlib
import importlib.util
import re
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from rooftile_collect.command import BENCHMARKS, whole_number
from rooftile_collect.results import UsageError

from rooftile_measure.build import KERNELS, BuildError, build_native, cores
from rooftile_measure.deadline import Deadline, OutOfTimeError
from rooftile_measure.folder import Folder
from rooftile_measure.plan import COLLECTOR, NATIVE, PLAN
from rooftile_measure.process import Process
from rooftile_measure.session import Program, Session
from rooftile_measure.worker import UnavailableError

# They are built into Rooftile, so the results need no copy of them.
_MODELS = [
    KERNELS.parent / "data" / "models" / f"{name}.json"
    for name in ("llama-3.2-1b", "llama-3-8b", "qwen3-0.6b")
]
# Triton's compiling goes on beside the build, and for this long at most.
_COMPILING_S = 90


def _seconds(text: str) -> float:
    given = re.fullmatch(r"(\d+\.?\d*) ?(s|m|min|h)?", text.strip())
    if given is None or float(given[1]) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 480, 90s or 8m")
    return min(float(given[1]) * {"m": 60, "min": 60, "h": 3600}.get(given[2], 1), 1e6)


def _benchmarks(text: str) -> list[str]:
    known = sorted({name for step in PLAN for name in step.benchmarks})
    for name in text.split(","):
        if name not in known:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
    return text.split(",")


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="kernels/measure",
        description="Builds and runs every measurement of a GPU, the most valuable first, for "
        "`rooftile validate` and `calibrate`. A second call goes on with what is left.",
    )
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="folder for the results")
    add(
        "--deadline",
        type=_seconds,
        default="8m",
        metavar="TIME",
        help="build included; default: 8m",
    )
    add("--device", metavar="NAME", help="name for the card in the results")
    add("--only", type=_benchmarks, default=[], metavar="a,b", help="just these, failed cases too")
    add("--gpu", type=lambda text: whole_number(text, 0), default=0, metavar="N", help="default: 0")
    add(
        "--build",
        type=Path,
        default=KERNELS.parent / "build-measure",
        metavar="DIR",
        help="where to build; default: build-measure in the repository",
    )
    return parser.parse_args(arguments)


def _is_wanted(program: str, only: Sequence[str]) -> bool:
    own = {name for step in PLAN if step.program == program for name in step.benchmarks}
    return not only or not own.isdisjoint(only)


def _prepare(
    options: argparse.Namespace, session: Session, deadline: Deadline, folder: Folder
) -> None:
    """Compiles on every core, before anything is timed."""
    gpu = ["--gpu", str(options.gpu)]
    collector = [sys.executable, str(KERNELS / COLLECTOR), *gpu]
    with contextlib.ExitStack() as running:
        compilers = []
        if _is_wanted(COLLECTOR, options.only):
            if importlib.util.find_spec("torch") is None:
                session.note_missing(COLLECTOR, f"PyTorch is not installed for {sys.executable}")
            else:
                models = [f"--model={path}" for path in _MODELS if path.exists()]
                if not models:
                    session.note_missing("whole models", f"there is no {_MODELS[0].parent}")
                common = {"stack": "torch", "source": "rooftile-collect"}
                command = [*collector, "--worker", *models]
                session.programs[COLLECTOR] = Program(COLLECTOR, command, 90, dict(common))
                shares = min(cores() // 2, 8) if _compiles_triton(options.only) else 0
                compilers = [
                    running.enter_context(
                        Process([*collector, f"--compile={i + 1}/{shares}"], deadline)
                    )
                    for i in range(shares)
                ]
        until_s = time.monotonic() + min(_COMPILING_S, options.deadline / 4)
        if _is_wanted(NATIVE, options.only):
            session.say(f"Building {NATIVE} in {options.build}")
            try:
                command = [
                    str(build_native(options.build.resolve(), deadline, folder)),
                    "--worker",
                    *gpu,
                ]
                session.programs[NATIVE] = Program(NATIVE, command, 30, {"source": NATIVE})
            except UnavailableError as error:
                session.note_missing(NATIVE, str(error))
                if isinstance(error, BuildError):
                    session.tally.failures.append(f"the build of {NATIVE}")
        if compilers:
            session.say("Compiling the Triton kernels")
        # Whatever is not compiled by then is compiled by its own case.
        with contextlib.suppress(TimeoutError):
            for compiler in compilers:
                while (line := compiler.read_line(until_s)) is not None:
                    folder.log(line)


def _compiles_triton(only: Sequence[str]) -> bool:
    wanted = any(name.startswith("triton_") for name in only or BENCHMARKS)
    return wanted and importlib.util.find_spec("triton") is not None


def _share_of_cublaslt(folder: Folder) -> list[str]:
    """The speed of Hopper's whole pipeline over cuBLASLt's, on the shapes that both have run."""
    whole = "cluster+persistent+specialized+tma+mbarriers"
    times_us: dict[tuple[str, str], str] = {}
    for row in folder.kernel_rows():
        is_plain = (row["dtype"], row["layout"], row["cache"], row["load"]) == (
            "bf16",
            "nt",
            "warm",
            "burst",
        )
        if is_plain and (row["stack"] == "cublaslt" or row["implementation"] == whole):
            times_us[row["stack"], f"{row['m']} x {row['n']} x {row['k']}"] = row["time_us"]
    return [
        f"{float(times_us['cublaslt', shape]) / float(time_us):.0%} at {shape}"
        for (stack, shape), time_us in times_us.items()
        if stack == "reference" and ("cublaslt", shape) in times_us
    ]


def _sum_up(session: Session, folder: Folder, stopped_by: str | None) -> None:
    tally = session.tally
    session.say(
        f"{tally.measured} measured, {tally.skipped.total()} skipped, "
        f"{len(tally.failures)} failed. The results are in {folder.path}"
    )
    for part, reason in tally.missing.items():
        folder.say(f"Without {part}: {reason}")
    for reason, count in tally.skipped.items():
        folder.say(f"Skipped {count} of {reason}")
    for failure in tally.failures:
        folder.say(f"Left out: {failure}")
    if shares := _share_of_cublaslt(folder):
        folder.say(f"Hopper's GEMM, as a share of cuBLASLt's speed: {', '.join(shares)}")
    if stopped_by:
        unlisted = [
            name
            for name, program in session.programs.items()
            if program.cases is None and name not in tally.missing
        ]
        left = [f"{session.cases_left()} cases"] if session.cases_left() else []
        left += [f"the cases of {name}" for name in unlisted]
        folder.say(
            f"Stopped by {stopped_by}{' before ' if left else ''}{' and '.join(left)}. "
            "The same command goes on from here."
        )


def main(arguments: Sequence[str]) -> int:
    """Returns 0; 1 if a case failed or nothing was measured; 2 for bad input; 130 on a signal."""
    options = _parse(arguments)
    deadline = Deadline(options.deadline)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        with contextlib.closing(Folder(options.out, options.device)) as folder:
            session = Session(folder, deadline, options.only)
            stopped_by = None
            try:
                _prepare(options, session, deadline, folder)
                session.run()
            except OutOfTimeError:
                stopped_by = "the deadline"
            except KeyboardInterrupt:
                stopped_by = "a signal"
            _sum_up(session, folder, stopped_by)
    except (UsageError, OSError) as error:
        print(f"kernels/measure: {error}", file=sys.stderr)
        return 2
    if stopped_by == "a signal":
        return 130
    ran = any(program.cases is not None for program in session.programs.values())
    return 0 if ran and folder.has_measured() and not session.tally.failures else 1
