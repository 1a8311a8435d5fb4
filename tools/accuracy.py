"""Prints the table of docs/accuracy.md and draws its plots, from the rows left out of the fit."""

import argparse
import csv
import io
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import fmean, median

FIDELITIES = ("cycle", "analytic", "roofline")
Row = dict[str, str]


@dataclass(frozen=True)
class Group:
    name: str
    files: str
    column: str = "time_us"
    # A row's cell must start with one of the words.
    only: dict[str, str] = field(default_factory=dict)
    left_out: bool = True  # otherwise its fitted rows count too

    def holds(self, row: Row) -> bool:
        chosen = all(row[key].startswith(tuple(words.split())) for key, words in self.only.items())
        return chosen and bool(row.get(self.column))


WIDE = {"dtype": "bf16 fp16"}
NARROW = {"device": "a100 h100 h200 b200", "dtype": "fp8 int8 nvfp4 w4 w8"}
DOCUMENTED = {"source": "megatron-sc21 megatron-recompute dgxc simumax"}
# PyTorch's own rows include waiting for other ranks.
LIBRARIES = {"stack": "nccl rccl sglang trtllm vllm"}
GROUPS = (
    Group("GEMM 16-bit, A100", "kernels/gemm.a100*", only=WIDE),
    Group("GEMM 16-bit, H100, H200", "kernels/gemm.h*", only=WIDE),
    Group("GEMM 16-bit, B200", "kernels/gemm.b200*", only=WIDE),
    Group("GEMM 8-, 4-bit, NVIDIA", "kernels/gemm.*", only=NARROW),
    Group("GEMM, MI300X", "kernels/gemm.mi300x*"),
    Group("GEMM, MI325X, MI355X", "kernels/gemm.mi3[25]5x*"),
    Group("GEMM fp32, H100, MI210", "kernels/gemm.*", only={"dtype": "fp32"}),
    Group("GEMM, TPU v6e", "kernels/gemm.tpu*"),
    Group("Attention prefill", "kernels/attention_prefill.*"),
    Group("Attention decode", "kernels/attention_decode.*"),
    Group("Latent attention", "kernels/mla_*"),
    Group("Expert layers", "kernels/moe.*"),
    Group("Row-wise", "kernels/rowwise.*"),
    Group("Collectives, one node", "kernels/collective.*", only=LIBRARIES),
    Group("Collectives, across nodes", "kernels/collective_multinode.*"),
    Group("Step time", "training/*.csv", "step_time_s"),
    Group("Step time, documented runs", "training/*.csv", "step_time_s", DOCUMENTED),
    Group("Allocated memory", "training/simumax.csv", "peak_memory_gib"),
    Group("Time per output token", "inference/*.csv", "tpot_ms"),
    Group("Latency", "inference/*.csv", "latency_ms"),
    Group("Throughput", "inference/*.csv", "output_tokens_per_s"),
    Group("Throughput, AMD", "inference/*.csv", "output_tokens_per_s", {"device": "mi"}),
    Group("First token, one request", "inference/trtllm-static.csv", "ttft_ms"),
    Group("First token, under load", "inference/inferencemax.csv", "ttft_ms"),
    Group("Power", "inference/*.csv", "gpu_power_w"),
)


@dataclass(frozen=True)
class Point:
    device: str
    measured: float
    predicted: dict[str, float]
    inside: bool

    def error(self, fidelity: str) -> float:
        return 100 * abs(self.predicted[fidelity] / self.measured - 1)


@cache
def predict(binary: Path, file: Path, fidelity: str, left_out: bool) -> list[Row]:
    command = [str(binary), "predict", str(file), "--fidelity", fidelity]
    command += ["--left-out"] if left_out else []
    command += ["--models", str(file.parent.parent / "models")]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return list(csv.DictReader(io.StringIO(done.stdout)))


def points_of(group: Group, binary: Path, folder: Path, levels: tuple[str, ...]) -> list[Point]:
    points = []
    for file in sorted(folder.glob(group.files)):
        for rows in zip(
            *(predict(binary, file, level, group.left_out) for level in levels), strict=True
        ):
            row = rows[0]
            if not group.holds(row):
                continue
            measured = float(row[group.column])
            values = (float(each["predicted_" + group.column]) for each in rows)
            inside = float(row["low_" + group.column]) <= measured
            inside &= measured <= float(row["high_" + group.column])
            predicted = dict(zip(levels, values, strict=True))
            points.append(Point(row["device"], measured, predicted, inside))
    return points


def print_table(groups: dict[str, list[Point]]) -> None:
    print("| Group | Rows | Cycle | Analytic | Roofline | In 80% |")
    print("| --- | --: | --: | --: | --: | --: |")
    for name, points in groups.items():
        errors = ([point.error(level) for point in points] for level in FIDELITIES)
        cells = " | ".join(f"{fmean(each):.1f} / {median(each):.1f}" for each in errors)
        print(f"| {name} | {len(points)} | {cells} | {fmean(p.inside for p in points):.0%} |")


def draw(groups: dict[str, list[Point]], path: Path) -> None:
    import matplotlib.pyplot as plt

    units = {group.name: group.column for group in GROUPS}
    shown = {name: points for name, points in groups.items() if len(points) >= 40}
    figure = plt.figure(figsize=(15, 12), layout="constrained")
    for place, (name, points) in enumerate(shown.items(), 1):
        axes = figure.add_subplot(4, 5, place, xscale="log", yscale="log", title=name)
        for device in sorted({point.device for point in points}):
            own = [point for point in points if point.device == device]
            times = [point.predicted["cycle"] for point in own]
            axes.scatter([point.measured for point in own], times, s=4, alpha=0.5, label=device)
        ends = [min(p.measured for p in points), max(p.measured for p in points)]
        axes.plot(ends, ends, color="black", linewidth=0.5)
        axes.set_xlabel(units[name])
        axes.legend(fontsize=6, markerscale=2)
    figure.supxlabel("measured")
    figure.supylabel("predicted at cycle fidelity")
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the published measurements")
    parser.add_argument("--binary", type=Path, default=Path("build/rooftile"))
    parser.add_argument("--plot", type=Path, default=Path("docs/images/accuracy.png"))
    args = parser.parse_args()
    groups = {g.name: points_of(g, args.binary, args.folder, FIDELITIES) for g in GROUPS}
    print_table(groups)
    draw(groups, args.plot)


if __name__ == "__main__":
    main()
