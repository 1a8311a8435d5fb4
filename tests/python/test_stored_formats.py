"""What users stored with an earlier release still opens. Files in tests/formats never change."""

import contextlib
import csv
import io
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

FORMATS = Path(__file__).parents[1] / "formats"
INFER = "infer --model llama-3-8b --device h100-sxm --fidelity analytic --output-tokens 4"
RESULTS = "validate {} --fidelity analytic"
# A line for each file, with a key of the answer and what the file implies for it.
CASES = {
    "description/device.yaml": ("describe device {}", "clock_hz", 2e9),
    "description/system.yaml": ("describe system {}", "gpus_per_node", 4),
    "description/stack.yaml": ("describe stack {}", "launch.graph_s", 1e-6),
    "description/calibration.yaml": (
        "describe device h100 --calibration {}",
        "hbm.efficiency",
        0.871,
    ),
    "study/grid.yaml": ("sweep {} --out new.db", "stored", 4),
    "study/sampled.yaml": ("sweep {} --out new.db", "failed", 0),
    "study/mix.yaml": ("sweep {} --out new.db", "stored", 6),
    "study/ranges.yaml": ("search device {} --fidelity analytic --max-chips 6", "evaluated", 6),
    "study/variants.yaml": ("compare {}", "variants", 3),
    "program/product.yaml": ("kernel --program {} --device h100", "flop", 2 * 4096**3),
    "program/parameters.yaml": (
        "kernel --program {} --device h100 --arg m=8k",
        "flop",
        4 * 4096**3,
    ),
    "description/bindings.yaml": (
        "kernel gemm --m 128 --n 512 --k 64 --device h100 --stack {}",
        "kernel.blocks",
        2,
    ),
    "graph/layer.csv": ("replay {} --device h100", "kernel_count", 6),
    "nsys/two-gpus.sqlite": ("replay {}", "recorded_time_us", 340),
    "rocprof/results.json": ("replay {}", "recorded_time_us", 150),
    "measurements/kernels.csv": ("validate {}", "overall.rows", 2),
    "measurements/runs.csv": ("validate {} --fidelity analytic", "overall.rows", 2),
    "measurements/all_reduce.log": ("validate {}", "overall.rows", 2),
    "measurements/micro.csv": ("validate {}", "microbenchmarks", 2),
    "measurements/counters.csv": ("validate {}", "profiles", 2),
    "measurements/designs.csv": ("validate {}", "overall.rows", 2),
    "measurements/twin.csv": ("validate {}", "overall.rows", 1),
    "benchmark/vllm.json": (f"{RESULTS} --device h100 --tp 1", "overall.rows", 7),
    "benchmark/summary.txt": (f"{RESULTS} --device h100 --tp 1", "overall.rows", 4),
    "aiperf/export.json": (f"{RESULTS} --tp 1", "overall.rows", 6),
    "megatron/train.log": (f"{RESULTS} --device h100", "overall.rows", 2),
    "torchtitan/train.log": (RESULTS, "overall.rows", 1),
    "startup/vllm.log": (f"{RESULTS} --device h100", "overall.rows", 3),
}


@pytest.mark.parametrize("file", CASES)
def test_file_gives_what_it_says(cli, file):
    line, path, expected = CASES[file]
    value = json.loads(cli(line.format(FORMATS / file) + " --json"))
    for key in path.split("."):
        value = value[key]
    assert (len(value) if isinstance(value, list) else value) == pytest.approx(expected)


def test_a_store_exports_and_merges(cli):
    shutil.copy(FORMATS / "store" / "results.db", "old.db")
    exported = cli("export old.db")
    rows = list(csv.DictReader(io.StringIO(exported)))
    assert [row["m"] for row in rows] == ["16", "16", "4096", "4096"]
    assert all(float(row["time_us"]) > 0 for row in rows)
    assert "this release" in cli("export old.db --breakdown", status=2)
    cli("merge old.db --out new.db")
    assert cli("export new.db") == exported


@pytest.mark.parametrize("name", ["mix.db", "chips.db"])
def test_a_store_of_a_mix_exports_with_its_breakdown(cli, name):
    shutil.copy(FORMATS / "store" / name, "old.db")
    rows = list(csv.DictReader(io.StringIO(cli("export old.db --breakdown"))))
    assert len(rows) == 6
    assert any(row["pareto"] == "true" for row in rows)
    for row in rows:
        parts = [float(row[key] or 0) for key in row if key.startswith("product.breakdown.")]
        assert sum(parts) == pytest.approx(float(row["product.time_us"]))


@pytest.mark.parametrize(
    "change",
    [
        "overloaded = 1",
        "rejected_requests = 3",
        "warnings = 'a die of 900 mm2 is past the reticle limit of 858 mm2; raise dies.count'",
    ],
)
def test_an_older_stores_obstacles_keep_a_point_off_the_front(cli, change):
    def front():
        rows = list(csv.DictReader(io.StringIO(cli("export old.db"))))
        assert len(rows) == 4
        return [(row["feasible"], row["pareto"]) for row in rows[:2]]

    shutil.copy(FORMATS / "store" / "results.db", "old.db")
    assert front() == [("true", "true"), ("true", "false")]
    with contextlib.closing(sqlite3.connect("old.db")) as store, store:
        store.execute(f"UPDATE points SET {change} WHERE point = 0")
    assert front() == [("false", "false"), ("true", "true")]
