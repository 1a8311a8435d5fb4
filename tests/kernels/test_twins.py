"""The reference kernels' twins, from the real sweeps' launches and the real compilers' code.

Each kernel is tried at one shape. With ALL_TWINS=1 in the environment, every row of the sweeps is.
"""

import contextlib
import csv
import gzip
import json
import math
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from rooftile_collect.twins import FILE, TwinFile
from rooftile_measure.deadline import Deadline
from rooftile_measure.folder import Folder
from rooftile_measure.worker import Worker
from test_measure import EMULATED_WORKER, NCU, ROOFTILE, ROOT, Node, needs_build, rooftile

ALL = "ALL_TWINS" in os.environ
KEPT = Path(
    os.environ.get("KEPT_CODE")
    or max(ROOT.glob("build/kernels/kept-80-90a*"), key=os.path.getmtime, default="/nonexistent")
)
needs_cuda = pytest.mark.skipif(
    not (any(KEPT.glob("*.ptx")) and (find_spec("triton") or shutil.which("nvdisasm"))),
    reason="this needs rooftile-measure built for sm_80 and sm_90a, and nvdisasm or Triton",
)
needs_triton = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("triton")), reason="this needs PyTorch and Triton"
)
pytestmark = needs_build
# Where the reader of compiled code is known to be off. Any other fault fails.
KNOWN_FAULTS = {
    r"attention_prefill .*specialized.* 256 .* bytes for": "a short loader misses keys and values",
    r"attention_backward .*wgmma.* FLOP": "mma beside wgmma counts as wgmma of the same duration",
}


def rows_in(folder):
    tables = [path for path in sorted(folder.glob("*.csv")) if path.name != "micro.csv"]
    rows = [row for path in tables for row in csv.DictReader(path.read_text().splitlines())]
    return [{key: text for key, text in row.items() if text} for row in rows]


def record_cuda_sweeps(out, device):
    """Without ALL_TWINS it takes each kernel's fourth shape, and any first one that is split."""
    settings = [f"KEPT_CODE={KEPT}", *(["AMPERE=1"] if device.startswith("a100") else [])]
    worker = Worker(["env", *settings, str(EMULATED_WORKER), "--worker"], 60, Deadline(3600), print)
    kernels = {}
    for case in worker.cases:
        is_split = "split_k=" in case.label and "split_k=1 " not in case.label + " "
        key = case.benchmark if is_split else case.variant
        kernels.setdefault(key, []).append(case)
    chosen = worker.cases if ALL else [cases[min(3, len(cases) - 1)] for cases in kernels.values()]
    with contextlib.closing(Folder(out, device)) as folder:
        folder.note_card(worker.properties)
        for case in chosen:
            outcome = worker.run(case)
            assert outcome.status == "measured", outcome.reason
            folder.add(case.title, outcome.rows, {})
    worker.stop()


def flop_range(row):
    """The least and the most that its tensor cores do, with the padding of its tiles."""
    size = {key: int(text) for key, text in row.items() if text.isdecimal()}

    def padded(length, tile):
        return math.ceil(length / tile) * tile

    if row["op"] == "gemm":
        tile_m = size["tile_m"] * (2 if "cluster" in row.get("implementation", "") else 1)
        area = padded(size["m"], tile_m) * padded(size["n"], size["tile_n"])
        flop = 2 * size["batch"] * area * padded(size["k"], size["tile_k"])
        return flop, flop
    if row["op"] == "attention_decode":
        keys = min(size["context"], size["window"] or math.inf)
        each_key = 4 * size["batch"] * size["kv_heads"] * 16 * size["head_dim"]
        return each_key * keys, each_key * (keys + size["tile_n"] * size["split_k"])
    if row["op"] in ("attention_prefill", "attention_backward"):
        products = 2 if row["op"] == "attention_prefill" else 5
        if row["op"] == "attention_prefill" and row["instruction"] == "mfma":
            # Each warp makes 32 x 32 scores, so in a smaller tile some repeat their neighbours'.
            products = 1 + max(1, size["warps"] * 32 * 32 / (size["tile_m"] * size["tile_n"]))
        each_pair = 2 * products * size["batch"] * size["heads"] * size["head_dim"]
        seq, seen = size["seq"], min(size["seq"], size["window"] or math.inf)
        pairs = seen * seq - seen * (seen - 1) / 2
        # A tile's edge is wasted along the diagonal, and along the other side of a window.
        edge = max(size["tile_m"], size["tile_n"])
        return each_pair * pairs, each_pair * (pairs + 1.5 * edge * padded(seq, edge))
    return 0, 0


def array_bytes(folder, row):
    """Of the arrays that the row's launches were given, as far as a window lets them be read."""
    for line in gzip.decompress((folder / FILE).read_bytes()).splitlines():
        if line.startswith(b'{"name":"%s"' % row["twin"].encode()):
            sizes = [array["bytes"] for array in json.loads(line)["twin"]["arrays"]]
            if row["op"] == "attention_decode" and row["window"] != "0":
                sizes[1:3] = [one * int(row["window"]) / int(row["context"]) for one in sizes[1:3]]
            return sum(sizes)
    raise AssertionError(f"{row['twin']} is not saved")


def faults_of(folder, row):
    """The twin's tile program is run by itself, since a row's own FLOP are its operator's."""
    others = ("op", "version", "time_us", "spread_us", "samples", "source", "implementation")
    fields = {key: text for key, text in row.items() if key not in others}
    flags = [f"--{key}={text}" for key, text in (fields | {"twin": folder / row["twin"]}).items()]
    program = folder / "program.yaml"
    command = [
        ROOFTILE,
        "kernel",
        row["op"],
        *flags,
        "--fidelity=analytic",
        f"--dump-program={program}",
    ]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        return [f"status {done.returncode}: {done.stderr}"]
    faults = [one for one in json.loads(done.stdout)["warnings"] if "reaches outside" in one]
    flags = [f"--device={row['device']}", f"--program={program}", "--fidelity=roofline"]
    least = json.loads(rooftile("kernel", *flags, "--json"))
    fewest, most = flop_range(row)
    if not 0.99 * fewest <= least["flop"] <= 1.01 * most:
        faults.append(f"{least['flop']:.4g} FLOP, and not from {fewest:.4g} to {most:.4g}")
    # An array between two launches may go through DRAM both ways, or stay in the cache.
    arrays = array_bytes(folder, row)
    is_one_launch = row.get("split_k", "1") == "1" and row["op"] != "attention_backward"
    if not 0.95 <= least["dram_bytes"] / arrays <= (1.05 if is_one_launch else 2):
        faults.append(f"{least['dram_bytes']:.4g} bytes for arrays of {arrays:.4g}")
    return faults


def check_twins(folder, least_rows):
    rows = rows_in(folder)
    assert len(rows) >= least_rows
    assert (folder / FILE).stat().st_size < 8 * 2**20  # CUDA's and Triton's share one of 16 MiB
    faults = [f"{' '.join(row.values())}: {one}" for row in rows for one in faults_of(folder, row)]
    causes = {
        fault: next((why for known, why in KNOWN_FAULTS.items() if re.search(known, fault)), None)
        for fault in faults
    }
    assert all(causes.values()), "\n".join(fault for fault in faults if not causes[fault])
    if faults:
        pytest.xfail(f"{len(faults)} of {len(rows)} rows: {'; '.join(sorted({*causes.values()}))}")


@needs_cuda
@pytest.mark.parametrize(("device", "kernels"), [("h100-sxm", 32), ("a100-sxm-80gb", 14)])
def test_each_cuda_kernel_has_a_twin_with_its_flop_and_bytes(tmp_path, device, kernels):
    record_cuda_sweeps(tmp_path, device)
    check_twins(tmp_path, kernels)


@needs_triton
@pytest.mark.parametrize(
    ("target", "device", "instruction"),
    [("cuda:90", "h100-sxm", "wgmma"), ("hip:gfx942", "mi300x", "mfma")],
)
def test_each_triton_kernel_compiles_in_bf16_and_has_a_twin(tmp_path, target, device, instruction):
    """The interpreter takes programs that the compiler refuses."""
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path / "c")}
    command = [
        sys.executable,
        Path(__file__).parent / "compile_triton.py",
        target,
        tmp_path,
        device,
    ]
    done = subprocess.run(
        [*command, *(["all"] if ALL else [])], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    found = [json.loads(line) for line in done.stdout.splitlines()]
    multiplying = {one["benchmark"] for one in found if one.get("instruction") == instruction}
    assert {"triton_gemm", "triton_attention"} <= multiplying
    assert ALL or [one for one in found if one["spills"]] == []
    check_twins(tmp_path, len(found))
    saved = gzip.decompress((tmp_path / FILE).read_bytes()).decode()
    spelled = bytes(map(int, re.findall(r"\.b8 (\d+)", saved))).decode("latin-1")
    assert "gemm.py" in saved
    assert "rooftile_collect" not in saved + spelled


@pytest.fixture
def node(tmp_path):
    made = Node(tmp_path)
    made.emulate()
    # A copy has none of the machine code that earlier calls have cached.
    (tmp_path / "kept").mkdir()
    for path in (*KEPT.glob("reference*90a*.ptx"), *KEPT.glob("reference*90a*.cubin")):
        shutil.copy(path, tmp_path / "kept")
    made.environment["KEPT_CODE"] = str(tmp_path / "kept")
    return made


def without_tools(*arguments):
    environment = {"PATH": "", "ROOFTILE_CACHE": "none"}
    done = subprocess.run([ROOFTILE, *arguments], env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


@needs_cuda
def test_a_measured_folder_is_validated_and_fitted_without_any_compiler(node):
    node.tool("bin/ncu", NCU)
    if triton := find_spec("triton"):
        node.environment["CUDA_HOME"] = str(Path(triton.origin).parent / "backends/nvidia")
    else:
        node.environment["CUDA_HOME"] = str(Path(shutil.which("nvdisasm")).resolve().parents[1])
    node.measure()
    moved = node.out.rename(node.folder / "a folder")
    report = json.loads(without_tools("validate", moved, "--json"))
    assert report["failures"] == []
    assert [(group["subject"], group["rows"]) for group in report["groups"]] == [("softmax", 18)]
    assert [row["name"] for row in report["microbenchmarks"] if "predicted" not in row] == []
    assert all(one["scenario"]["twin"].startswith(str(moved)) for one in report["profiles"])
    counters = {one["name"]: one["predicted"] for one in report["profiles"][2]["counters"]}
    assert (counters["blocks"], counters["L2 bytes read"]) == (3, pytest.approx(3 * 64 * 2))
    table = ["predict", moved / "kernels.csv", "--device=h100-sxm"]
    twins, built_in = (
        [float(row["predicted_time_us"]) for row in csv.DictReader(text.splitlines())]
        for text in (without_tools(*table), without_tools(*table, "--twin=none"))
    )
    assert twins != built_in
    fitted = node.folder / "lab.yaml"
    without_tools("calibrate", moved, "--fidelity=analytic", f"--out={fitted}")
    assert "subject: softmax" in fitted.read_text()

    # The times, the experiments and the counters all depend on the twins.
    (moved / FILE).unlink()
    assert f"{FILE}: is missing" in without_tools("validate", moved)
    assert json.loads(without_tools("validate", moved, "--twin=none", "--json"))["failures"] == []


@needs_cuda
@pytest.mark.skipif(not shutil.which("ptxas"), reason="this needs ptxas")
def test_code_that_was_saved_without_its_machine_code_is_assembled_again(node):
    assert "will need ptxas and nvdisasm" in node.measure("--only=rowwise")
    alone = node.folder / "alone"
    command = [EMULATED_WORKER, f"--out={alone}", "--only=rowwise"]
    subprocess.run(command, env=node.environment, check=True, capture_output=True)
    for folder in (node.out, alone):
        assert "needs ptxas. Install the CUDA Toolkit" in without_tools("validate", folder)
        report = json.loads(rooftile("validate", folder, "--json"))
        assert (report["failures"], report["overall"]["rows"]) == ([], 18)


def test_a_record_that_was_cut_short_is_written_again(tmp_path):
    (tmp_path / "k.amdgcn").write_text("s_endpgm")
    module = {"name": "k", "target": "gfx942", "assembly_file": str(tmp_path / "k.amdgcn")}
    first, second = (
        {"name": name, "content": {"main": 0}, "modules": [module | {"binary_file": ""}]}
        for name in "ab"
    )
    for twin in (first, second, first):
        TwinFile(tmp_path, print).add(twin)
    whole = (tmp_path / FILE).read_bytes()
    names = [json.loads(line)["name"] for line in gzip.decompress(whole).splitlines()]
    assert names == ["k", "a", "b"]
    (tmp_path / FILE).write_bytes(whole[:-9])
    TwinFile(tmp_path, print).add(second)
    assert (tmp_path / FILE).read_bytes() == whole

    (tmp_path / FILE).write_bytes(b"something else")
    with pytest.raises(OSError, match="is damaged"):
        TwinFile(tmp_path, print)
    assert (tmp_path / FILE).read_bytes() == b"something else"
