"""Prints the errors of a plain Triton GEMM, compiled here, against times of many tilings."""

import argparse
import csv
import io
import math
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean, median

ROOT = Path(__file__).resolve().parents[1]
PROBLEM = ("dtype", "layout", "m", "n", "k")
TILING = ("tile_m", "tile_n", "tile_k", "stages", "warps")
# A rarer tiling would cost a compilation for a row or two.
FEWEST_ROWS_OF_TILING = 300
FEWEST_TILINGS = 14
Row = dict[str, str]


def problems_in(table: Path) -> list[list[Row]]:
    with table.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    counts = Counter(tuple(row[key] for key in TILING) for row in rows)
    problems: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        if counts[tuple(row[key] for key in TILING)] >= FEWEST_ROWS_OF_TILING:
            problems.setdefault(tuple(row[key] for key in PROBLEM), []).append(row)
    return [tilings for tilings in problems.values() if len(tilings) >= FEWEST_TILINGS]


def launch_of(row: Row) -> dict[str, object]:
    """Both 16-bit formats take the same instructions, so one compilation serves them."""
    m, n, k, tile_m, tile_n = (int(row[key]) for key in ("m", "n", "k", "tile_m", "tile_n"))
    a_row, a_col = (1, m) if row["layout"] == "tn" else (k, 1)
    b_row, b_col = (1, k) if row["layout"] == "nt" else (n, 1)
    arguments = {
        **{"a": f"fp16[{m},{k}]", "b": f"fp16[{k},{n}]", "c": f"fp16[{m},{n}]"},
        **{"a_row": a_row, "a_col": a_col, "b_row": b_row, "b_col": b_col, "c_row": n},
        **{key: row[key] for key in ("m", "n", "k", "tile_m", "tile_n", "tile_k")},
        "band": row["group_m"],
    }
    return {
        **{key: row[key] for key in ("device", "source", "warps", "stages")},
        "code": ROOT / "tests/compiled/kernels/gemm.py",
        "entry": "general",
        "grid": math.ceil(m / tile_m) * math.ceil(n / tile_n),
        **{f"arg.{name}": value for name, value in arguments.items()},
    }


def predict(binary: str, rows: list[Row]) -> list[float]:
    launches = [launch_of(row) for row in rows]
    with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="") as file:
        writer = csv.DictWriter(file, launches[0])
        writer.writeheader()
        writer.writerows(launches)
        file.flush()
        text = subprocess.check_output([binary, "predict", file.name, "--run-code"], text=True)
    return [float(row["predicted_time_us"]) for row in csv.DictReader(io.StringIO(text))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="such as gemm_configs.*.csv")
    parser.add_argument("--problems", type=int, default=60, help="drawn from each table")
    parser.add_argument("--binary", default=str(ROOT / "build/rooftile"))
    options = parser.parse_args()
    print("| Device | Rows | Mean error | Median error | Regret |\n| --- | --: | --: | --: | --: |")
    for table in options.tables:
        problems = random.Random(0).sample(problems_in(table), options.problems)
        rows = [row for problem in problems for row in problem]
        predicted = iter(predict(options.binary, rows))
        errors, regrets = [], []
        for problem in problems:
            times = [(next(predicted), float(row["time_us"])) for row in problem]
            errors += [abs(own / measured - 1) for own, measured in times]
            regrets.append(min(times, key=lambda t: t[0])[1] / min(t[1] for t in times) - 1)
        print(
            f"| `{rows[0]['device']}` | {len(rows):,} | {fmean(errors):.1%} | "
            f"{median(errors):.1%} | {fmean(regrets):.1%} |"
        )


if __name__ == "__main__":
    main()
