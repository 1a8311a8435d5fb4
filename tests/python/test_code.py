"""`kernel --code` with the real compilers: this Python's Triton, and the nvcc on the PATH."""

import csv
import importlib.util
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

needs_triton = pytest.mark.skipif(
    importlib.util.find_spec("triton") is None, reason="this Python has no Triton"
)
needs_nvcc = pytest.mark.skipif(shutil.which("nvcc") is None, reason="nvcc is not on the PATH")

N = 1 << 20
COPY = """\
import triton
import triton.language as tl
from sizes import COPIES

print("{not the answer")
open("imports.log", "a").write("x")
assert triton.runtime.driver.active.get_current_target().warp_size in (32, 64)


@triton.jit
def places(BLOCK: tl.constexpr):
    return tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def copy(x, y, n, bias=None, BLOCK: tl.constexpr = 1024, TYPE: tl.constexpr = tl.float32):
    at = places(BLOCK)
    values = tl.load(x + at, at < n).to(TYPE)  # <b>bold</b>
    for each in tl.static_range(COPIES):
        tl.store(y + each * n + at, values, at < n)
"""
COPY_LINE = f"kernel --code move.py --grid {N // 1024} --arg x=fp32[{N}] --arg y=fp32[{2 * N}]"
COLD = "--cache cold --device h100-sxm"
SCALE = """\
#include <array>
#include "sizes.h"

namespace lib {
struct Base { int step; };
struct Job : Base { std::array<float*, 2> arrays; };

template <class T, int copies>
__global__ void scale(const __grid_constant__ Job job, T by) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  const float value = job.arrays[0][at * job.step] * by;
  for (int each = 0; each < copies * COPIES; ++each)
    job.arrays[1][each * COUNT + at] = value;
}
}
"""
SCALE_LINE = (
    f"kernel --code scale.cu --entry lib::scale<float,1> --grid {N // 256} --block 256 {COLD} "
    f"--include-dir headers --define COUNT={N} --arg job.step=1 --arg by=2 "
    f"--arg job.arrays[0]=fp32[{N}] --arg job.arrays[1]=fp32[{2 * N}]"
)


@pytest.fixture(autouse=True)
def sources(scratch, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ROOFTILE_CACHE", str(scratch / "cache"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    Path("move.py").write_text(COPY)
    Path("sizes.py").write_text("import triton.language as tl\nCOPIES = tl.constexpr(1)\n")
    Path("scale.cu").write_text(SCALE)
    Path("headers").mkdir()
    Path("headers/sizes.h").write_text("#define COPIES 1\n")


@pytest.fixture
def ask(cli):
    return lambda line: json.loads(cli(line + " --json"))


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def imports():
    return len(Path("imports.log").read_text()) if Path("imports.log").exists() else 0


def arrays_moved(result):
    return result["dram_bytes"] / (4 * N)


@needs_triton
def test_a_triton_kernel_is_compiled_once_and_again_when_an_import_changes(ask, cli):
    line = f"{COPY_LINE} --arg n={N} {COLD}"
    result = ask(line)
    assert arrays_moved(result) == pytest.approx(2, rel=0.1)
    assert (result["scenario"]["stack"], result["scenario"]["warps"]) == ("triton", 4)
    assert (result["kernel"]["target"], result["kernel"]["threads"]) == ("sm_90a", 128)
    assert 8 < result["kernel"]["registers"] < 64
    assert sum(each["share"] for each in result["lines"]) == pytest.approx(1)
    for each in result["lines"]:
        if each["file"] == "move.py" and each["line"] > 0:
            assert each["text"] == COPY.splitlines()[each["line"] - 1].strip()
    assert "move.py:" in cli(f"{line} --html page.html --timeline t.json --dump-program p.yaml")
    assert "<b>bold" not in Path("page.html").read_text()
    written = ask(f"kernel --program p.yaml --stack triton {COLD}")
    assert written["time_us"] == pytest.approx(result["time_us"], rel=0.01)
    half = line.replace("--grid 1024", "--grid 512").replace(f"n={N}", f"n={N // 2}")
    assert arrays_moved(ask(half)) == pytest.approx(1, rel=0.1)
    times = [ask(f"{line} --cache {cache}")["time_us"] for cache in ("warm", "cold", "dirty")]
    assert times[0] < times[1] <= times[2]
    assert ask(f"{line} --fidelity roofline")["time_us"] < result["time_us"]
    assert "hbm.bandwidth" in cli(f"sensitivity {line} --fidelity analytic")
    assert imports() == 1
    edit("sizes.py", "(1)", "(2)")
    assert arrays_moved(ask(line)) == pytest.approx(3, rel=0.1)
    assert not list(Path().glob("__pycache__"))


@needs_triton
def test_the_description_chooses_the_target(ask, cli):
    line = f"{COPY_LINE} --arg n={N} --arg TYPE=tl.float16 --arg bias=None --cache cold"
    amd = ask(f"{line} --device mi325x")
    assert (amd["kernel"]["target"], amd["kernel"]["threads"]) == ("gfx942", 256)
    assert arrays_moved(amd) == pytest.approx(2, rel=0.1)
    assert ask(f"{line} --device h100-sxm --set target=sm_80")["kernel"]["target"] == "sm_80"
    assert "--set target=" in cli(f"{line} --device tpu-v5e", status=2)


@needs_triton
@pytest.mark.parametrize(
    ("change", "flags", "expected"),
    [
        (
            ("arange(0, BLOCK)", "arange(0, 3)"),
            "--arg n=8",
            "move.py:12: ValueError: arange's range",
        ),
        (("import triton\n", "import triton\n1 / 0\n"), "", "move.py:2: ZeroDivisionError"),
        (("def copy(", "def copy(("), "", "move.py:16: "),
        (("", ""), "", "--arg: copy needs n"),
        (("", ""), "--arg n=8 --arg BLOK=8", "copy has no argument 'BLOK'"),
        (("", ""), "--entry kopy", "Choose from: copy\n"),
    ],
)
def test_a_triton_error_names_its_place(cli, change, flags, expected):
    edit("move.py", *change)
    assert expected in cli(f"{COPY_LINE} {COLD} {flags}", status=2)


@needs_triton
def test_wrappers_supply_what_is_not_given(ask):
    tuned = """@triton.autotune([triton.Config({}, num_warps=w) for w in (2, 8)], key=[])
@triton.heuristics({"BLOCK": lambda args: args["n"] // 1024})
@triton.jit
def copy("""
    edit("move.py", "@triton.jit\ndef copy(", tuned)
    first = ask(f"{COPY_LINE} {COLD} --arg n={N}")
    assert first["kernel"]["threads"] == 64
    assert any("first of 2 configurations" in each for each in first["warnings"])
    # The heuristic reads n, so a value that Triton would not tell apart is compiled anew.
    half = ask(f"{COPY_LINE} {COLD} --arg n={N // 2}")
    assert (arrays_moved(half), imports()) == (pytest.approx(1, rel=0.2), 2)


@needs_triton
@pytest.mark.parametrize("device", ["a100-sxm-80gb", "h100-sxm"])
def test_descriptors_from_the_host_and_the_device(ask, device):
    Path("tiles.py").write_text("""\
import triton
import triton.language as tl

@triton.jit
def tiles(source, out, shape):
    result = tl.make_tensor_descriptor(out, [shape[0], shape[1]], [shape[1], 1], [64, 128])
    corner = [tl.program_id(0) * 64, tl.program_id(1) * 128]
    result.store(corner, source.load(corner))
""")
    result = ask(
        f"kernel --code tiles.py --grid 16,8 --device {device} --cache cold --arg shape[0]=1k "
        "--arg shape[1]=1k --arg source=fp32[1k,1k]:block[64,128] --arg out=fp32[1k,1k]"
    )
    assert arrays_moved(result) == pytest.approx(2, rel=0.1)


@needs_triton
def test_files_that_name_code_need_consent(cli, ask):
    Path("rows.csv").write_text(
        "code,grid,device,cache,arg,arg.n\n"
        + "".join(
            f'move.py,{n // 1024},h100,cold,"x=fp32[{N}], y=fp32[{N}]",{n}\n' for n in (N, N // 2)
        )
    )
    arguments = {"x": f"fp32[{N}]", "y": f"fp32[{N}]", "n": N}
    base = {"code": "../move.py", "grid": [1024], "device": "h100", "arg": arguments}
    Path("studies").mkdir()
    study = {"command": "kernel", "base": base, "vary": {"arg.n": [N, N // 2]}}
    Path("studies/a.json").write_text(json.dumps(study))
    variants = {
        "baseline": {"device": "h100"},
        "variants": {"half": {"grid": 512, "arg.n": N // 2}},
        "workloads": {"own": {"command": "kernel"} | base},
    }
    Path("studies/b.json").write_text(json.dumps(variants))
    Path("studies/c.json").write_text(json.dumps(study | {"base": base | {"run_code": True}}))

    def rows(line):
        return list(csv.DictReader(io.StringIO(cli(line))))

    assert all("--run-code" in row["error"] for row in rows("predict rows.csv"))
    assert "--run-code" in cli("sweep studies/a.json --out a.db", status=2)
    assert "--run-code" in cli("compare studies/b.json", status=2)
    assert "unknown key 'run_code'" in cli("sweep studies/c.json --out c.db", status=2)
    assert imports() == 0

    for consent in ("--run-code", "--code move.py"):
        whole, half = (float(r["predicted_time_us"]) for r in rows(f"predict rows.csv {consent}"))
        assert half < whole
    assert ask("compare studies/b.json --run-code")["variants"][-1]["speedup"] > 1
    assert ask("sweep studies/a.json --out a.db --run-code")["failed"] == 0
    assert [row["arg.n"] for row in rows("export a.db")] == [str(N), str(N // 2)]
    edit("sizes.py", "(1)", "(2)")
    assert "sizes.py" in cli("sweep studies/a.json --out a.db --run-code", status=2)


@needs_nvcc
def test_a_cuda_template_takes_a_struct_and_follows_its_header(ask):
    result = ask(SCALE_LINE)
    assert arrays_moved(result) == pytest.approx(2, rel=0.1)
    assert result["kernel"]["registers"] > 0
    assert any("job.arrays[0][at * job.step]" in each["text"] for each in result["lines"])
    edit("headers/sizes.h", "1", "2")
    assert arrays_moved(ask(SCALE_LINE)) == pytest.approx(3, rel=0.1)


@needs_nvcc
def test_nvcc_errors_have_their_lines(cli):
    edit("scale.cu", "int step;", "int step")
    assert "scale.cu(5): error" in cli(SCALE_LINE, status=2)


@needs_nvcc
def test_bare_ptx_takes_positions(ask, cli):
    Path("one.cu").write_text(
        "__global__ void one(int* x) { x[blockIdx.x * 256 + threadIdx.x]++; }"
    )
    subprocess.run(["nvcc", "-ptx", "-arch=sm_80", "one.cu"], check=True)
    line = f"kernel --code one.ptx --grid {N // 256} --block 256 {COLD} --arg 0=int32[{N}]"
    assert arrays_moved(ask(line)) == pytest.approx(2, rel=0.1)
    edit("one.ptx", "ret;", "retire;")
    assert "one.ptx, line " in cli(line, status=2)
