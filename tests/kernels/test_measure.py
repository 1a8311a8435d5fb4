"""kernels/measure as a user runs it, on a node whose tools and GPU are stand-ins."""

import csv
import fcntl
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from rooftile_collect.command import BENCHMARKS
from rooftile_measure import plan
from rooftile_measure.worker import ListedCase

ROOT = Path(__file__).parents[2]
EMULATED_WORKER = ROOT / "build" / "tests" / "kernels" / "emulated_worker"
ROOFTILE = Path(os.environ.get("ROOFTILE_BINARY", ROOT / "build" / "rooftile"))
needs_build = pytest.mark.skipif(
    not (EMULATED_WORKER.exists() and ROOFTILE.exists()), reason="emulated_worker is not built"
)

# Each label says what its case does.
SCRIPTED_WORKER = """
import json, os, sys, time
script = json.load(open(os.environ["SCRIPT"]))
cases = [
    {"benchmark": benchmark, "label": label, "variant": label.split()[0],
     "patience_s": 1 if label.startswith("hang") else 600}
    for benchmark, label in script["cases"]
]
card = {"name": script["card"], "compute_capability": "9.0", "sm_count": 132}
print(json.dumps({"properties": card, "cases": cases}), flush=True)
for line in sys.argv[-1].split() if "--cases" in sys.argv else sys.stdin:
    action = cases[int(line)]["label"].split()[0]
    if action == "stall":
        open(os.environ["SCRIPT"] + ".pid", "w").write(str(os.getpid()))
        os.kill(os.getppid(), int(os.environ.get("SIGNAL", 0)))
    if action in ("hang", "stall"):
        time.sleep(600)
    if action == "crash":
        os.kill(os.getpid(), 9)
    if action == "chatter":
        print(("x" * 2**16 + "\\n") * 300, end="a library's unfinished line")
    row = {"file": "rowwise.csv", "cells": {"op": "softmax", "rows": int(line) + 1, "time_us": "2"}}
    if "--cases" in sys.argv:
        del row["cells"]["time_us"]
    answer = {"wrong": {"status": "failed", "reason": "off by 9%"},
              "fault": {"status": "faulted", "reason": "an illegal instruction"},
              "absent": {"status": "skipped", "reason": "this build has no NCCL"}}
    print(json.dumps(answer.get(action, {"status": "measured", "rows": [row]})), flush=True)
    if action == "fault":
        break
"""

# The raw page as Nsight Compute 2025.3 writes it, with a made-up value for each metric.
NCU = """
import csv, subprocess, sys
flags = sys.argv[1:]
assert flags[flags.index("--clock-control") + 1] == "none"
metrics = flags[flags.index("--metrics") + 1].split(",")
output = subprocess.check_output(flags[flags.index("--metrics") + 2 :], text=True)
if '"faulted"' in output:
    with open(flags[flags.index("--log-file") + 1], "w") as file:
        file.write("==ERROR== LaunchFailed\\n")
    print(output, end="", flush=True)
    raise SystemExit(9)
print(output, end="", flush=True)
known = {"gpu__time_duration.sum": ("ns", "2,000"), "launch__sm_count": ("SM", "132"),
         "gpc__cycles_elapsed.avg.per_second": ("hz", "1500000000.25")}
readings = [known.get(name, ("%" if "pct" in name else "", "12.50")) for name in metrics]
with open(flags[flags.index("--log-file") + 1], "w") as file:
    file.write("==PROF== Connected to process 7\\n")
    table = csv.writer(file, quoting=csv.QUOTE_ALL)
    table.writerow(["ID", "Host Name", "Kernel Name", "Context", "Block Size", "Grid Size",
                    "Device", "CC", *metrics])
    table.writerow([""] * 8 + [unit for unit, _ in readings])
    for launch in range(output.count('"measured"')):
        table.writerow([launch, "secret-host", "kernel<1, 2>", 1, "(32, 1, 1)", "(1, 1, 1)", 0,
                        "9.0", *(value for _, value in readings)])
"""


class Node:
    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"
        (folder / "bin").mkdir()
        (folder / "built").mkdir()
        self.environment = {
            "PATH": str(folder / "bin"),
            "CUDA_HOME": str(folder),
            "SCRIPT": str(folder / "script.json"),
        }
        self.tool("bin/nvcc", "")
        self.tool("bin/nvidia-smi", "print('9.0\\n9.0')")
        self.tool("bin/cmake", "import sys; print(*sys.argv[1:])")
        self.tool("built/rooftile-measure", SCRIPTED_WORKER)

    def tool(self, name, program):
        (self.folder / name).write_text(f"#!{sys.executable} -S\n{program}")
        (self.folder / name).chmod(0o755)

    def script(self, *cases, card="Made-up GPU"):
        listed = [("rowwise", case) if isinstance(case, str) else case for case in cases]
        (self.folder / "script.json").write_text(json.dumps({"card": card, "cases": listed}))

    def emulate(self):
        (self.folder / "built" / "rooftile-measure").unlink()
        (self.folder / "built" / "rooftile-measure").symlink_to(EMULATED_WORKER)
        self.environment["TINY_SWEEPS"] = "1"

    def measure(self, *flags, status=0):
        """Returns what it said. With -S this Python has no PyTorch."""
        command = [sys.executable, "-S", ROOT / "kernels" / "measure", f"--out={self.out}"]
        command += [f"--build={self.folder / 'built'}", *flags]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr

    def rows(self, file="kernels.csv"):
        return list(csv.DictReader((self.out / file).read_text().splitlines()))


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def rooftile(*arguments):
    done = subprocess.run([ROOFTILE, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_builds_for_the_nodes_gpu_and_measures_the_most_valuable_first(node):
    node.script(("gemm_cublaslt", "fine 0"), ("new", "fine 1"), ("read_bandwidth", "fine 2"))
    said = node.measure()
    assert [row["rows"] for row in node.rows()] == ["3", "1", "2"]
    assert "[1/3] read_bandwidth fine 2: time_us=2" in said
    assert "Without collect.py: PyTorch is not installed" in said
    log = (node.out / "log").read_text()
    assert "-DROOFTILE_CUDA_TARGETS=90a\n" in log
    assert set(said.splitlines()) <= set(log.splitlines())
    assert json.loads((node.out / "properties.json").read_text())["device"] == "made-up-gpu"


def test_hangs_crashes_and_wrong_results_cost_only_their_own_rows(node):
    node.script("hang 0", "crash 1", "wrong 2", "absent 3", "fine 4")
    said = node.measure(status=1)
    assert [row["rows"] for row in node.rows()] == ["5"]
    assert "Left out: rowwise hang 0: no answer in 1 s" in said
    assert "Left out: rowwise crash 1: crashed with signal 9" in said
    assert "Left out: rowwise wrong 2: off by 9%" in said
    assert "Skipped 1 of rowwise: this build has no NCCL" in said


def test_a_kernel_that_keeps_faulting_does_not_stop_its_siblings(node):
    node.script("crash 0", "crash 1", "crash 2", "crash 3", "fine 4")
    said = node.measure(status=1)
    assert "1 measured, 2 skipped, 2 failed" in said


def test_a_later_call_repeats_nothing_but_a_failure_and_that_once(node):
    node.script("fine 0", "wrong 1")
    node.measure(status=1)
    node.script("fine 2", "wrong 1", "fine 0")
    assert "1 measured, 0 skipped, 1 failed" in node.measure(status=1)
    assert "0 measured, 0 skipped, 0 failed" in node.measure()
    assert len(node.rows()) == 2
    assert "0 measured, 0 skipped, 1 failed" in node.measure("--only=rowwise", status=1)


def test_a_kernel_that_faults_under_the_profiler_costs_only_its_own_counters(node):
    node.tool("bin/ncu", NCU)
    labels = ["fine 0", "fault 1", "fine 2", "wrong 3", "fine 4", "fault 5"]
    node.script(*(("counters", label) for label in labels))
    said = node.measure(status=1)
    assert "Left out: counters fault 1: an illegal instruction" in said
    assert "Without counters" not in said
    launches = {(row["ID"], row["rows"]) for row in node.rows("counters.csv")}
    assert launches == {("0", "1"), ("2", "3"), ("4", "5")}


def test_a_hung_kernel_does_not_outlive_a_profiler_that_gave_it_a_group_of_its_own(node):
    node.tool(
        "bin/ncu",
        """import subprocess, sys
subprocess.run(sys.argv[sys.argv.index("--metrics") + 2 :], start_new_session=True)""",
    )
    node.script(("counters", "stall 0"))
    assert "Stopped by the deadline" in node.measure("--deadline=4s", status=1)
    stat = Path("/proc", (node.folder / "script.json.pid").read_text(), "stat")
    assert not stat.exists() or stat.read_text().rpartition(")")[2].split()[0] == "Z"


def test_a_profiler_that_ends_the_first_kernel_is_blamed_itself(node):
    node.tool("bin/ncu", NCU)
    node.script("fine 0", ("counters", "fault 1"), ("counters", "fine 2"))
    assert "Without counters: Nsight Compute does not work here: LaunchFailed" in node.measure()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_what_was_finished_survives_a_signal(node, number, status):
    node.script(("idle_power", "fine 0"), "stall 1")
    node.environment["SIGNAL"] = str(int(number))
    node.measure(status=status)
    assert len(node.rows()) == 1
    worker = int((node.folder / "script.json.pid").read_text())
    if number == signal.SIGKILL:
        os.kill(worker, signal.SIGKILL)
    else:
        assert not Path(f"/proc/{worker}").exists()
    node.script(("idle_power", "fine 0"), "fine 1")
    assert "1 measured" in node.measure()


def test_the_deadline_ends_a_build_or_a_case_without_blaming_it(node):
    node.script("stall 0")
    assert "Stopped by the deadline" in node.measure("--deadline=2s", status=1)
    assert not (node.out / "progress").exists()
    node.tool("bin/cmake", "import time; time.sleep(600)")
    assert "Stopped by the deadline" in node.measure("--deadline=1", status=1)


def test_chatter_neither_fills_the_log_nor_hides_an_answer(node):
    node.script("chatter 0")
    node.measure()
    assert len(node.rows()) == 1
    assert 2**20 < (node.out / "log").stat().st_size < 16 * 2**20
    assert "1 measured" in (node.out / "log").read_text()


@pytest.mark.parametrize(
    ("tool", "program", "message"),
    [
        ("bin/nvcc", None, "nvcc is not installed"),
        ("bin/cmake", None, "CMake is not installed"),
        ("bin/cmake", "raise SystemExit('a.cu: error: bad')", "its build failed: a.cu: error: bad"),
        ("built/rooftile-measure", "raise SystemExit('no GPU to measure')", "no GPU to measure"),
    ],
)
def test_what_is_missing_is_named(node, tool, program, message):
    (node.folder / tool).unlink() if program is None else node.tool(tool, program)
    assert f"Without rooftile-measure: {message}" in node.measure(status=1)


def test_a_folder_that_it_would_spoil_is_refused(node):
    node.script("fine 0")
    node.measure()
    before = (node.out / "kernels.csv").read_text()
    assert "calls its card 'made-up-gpu'" in node.measure("--device=mine", status=2)
    node.script("fine 1", card="Another GPU")
    assert "holds results of Made-up GPU, and this is Another GPU" in node.measure(status=2)
    with (node.out / "log").open("a") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        assert "another call is measuring" in node.measure(status=2)
    (node.out / "micro.csv").write_text("a,b\n")
    assert "micro.csv has other columns" in node.measure(status=2)
    assert (node.out / "kernels.csv").read_text() == before


@pytest.mark.parametrize("flag", ["--deadline=soon", "--deadline=0", "--only=gem", "--gpu=-1"])
def test_bad_flags_are_named(node, flag):
    assert repr(flag.partition("=")[2]) in node.measure(flag, status=2)
    assert not node.out.exists()


def test_the_plan_names_every_benchmark_and_a_share_is_spread_over_its_sweep():
    native = set(
        re.findall(r'\{(?:\.name = )?"(\w+)",', (ROOT / "kernels/cuda/main.cu").read_text())
    )
    for program, names in ((plan.NATIVE, native), (plan.COLLECTOR, set(BENCHMARKS))):
        assert {
            n for step in plan.PLAN if step.program == program for n in step.benchmarks
        } == names
    sweep = [ListedCase(number, number, "a", "", "", 1) for number in range(64)]
    chosen = [case.number for case in plan.cases_of(plan.Step("", ("a",), 0.25), sweep)]
    assert len(chosen) == 16
    # As eight shapes in eight tilings: every fourth case would meet only two tilings.
    assert {number // 8 for number in chosen} == set(range(8))
    assert len({number % 8 for number in chosen}) > 4


@needs_build
def test_validate_and_calibrate_read_the_folder_with_no_further_flags(node):
    node.emulate()
    node.tool("bin/ncu", NCU)
    node.measure()
    assert sorted(path.name for path in node.out.iterdir()) == [
        *("counters.csv", "kernels.csv", "log", "micro.csv", "progress", "properties.json")
    ]
    assert "secret-host" not in (node.out / "counters.csv").read_text()

    report = json.loads(rooftile("validate", node.out, "--json"))
    assert report["failures"] == []
    assert report["overall"]["rows"] == 18
    assert [row["name"] for row in report["microbenchmarks"] if "predicted" not in row] == []
    assert len({row["name"] for row in report["microbenchmarks"]}) == 4
    assert [profile["scenario"]["rows"] for profile in report["profiles"]] == list(range(1, 10))
    counters = {one["name"]: one for one in report["profiles"][2]["counters"]}
    assert counters["duration"]["measured"] == pytest.approx(2e-6)
    assert counters["blocks"]["predicted"] == 3
    assert counters["L2 bytes read"]["measured"] == 32 * 12.5
    assert counters["L2 bytes read"]["predicted"] == pytest.approx(3 * 64 * 2)
    assert counters["tensor pipe"]["measured"] == 0.125
    stalls = [one for name, one in counters.items() if name.startswith("stalls")]
    for side in ("measured", "predicted"):
        assert sum(one[side] for one in stalls) == pytest.approx(1)

    assert re.search(r"instructions issued +9 ", rooftile("validate", node.out))
    assert "profiled  simulated" in rooftile("validate", node.out, "--launch-id=2")
    rooftile("calibrate", node.out, "--fidelity=analytic", f"--out={node.folder / 'lab.yaml'}")


@needs_build
def test_a_profiler_that_does_not_work_costs_only_the_counters(node):
    node.emulate()
    denial = "ERR_NVGPUCTRPERM - The user does not have permission"
    node.tool(
        "bin/ncu",
        NCU.partition("known =")[0]
        + f"""
open(flags[flags.index("--log-file") + 1], "w").write("==ERROR== {denial}\\n")""",
    )
    assert f"Without counters: Nsight Compute does not work here: {denial}" in node.measure()
    assert len(node.rows()) == 18
    node.tool("bin/ncu", NCU)
    assert "9 measured" in node.measure()
