"""Stacks that bind operators: to tile programs, and to code with the real compilers."""

import csv
import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

needs_triton = pytest.mark.skipif(
    importlib.util.find_spec("triton") is None, reason="this Python has no Triton"
)
needs_nvcc = pytest.mark.skipif(shutil.which("nvcc") is None, reason="nvcc is not on the PATH")

INFER = "infer --model llama-3-8b --device h100-sxm --output-tokens 4 --fidelity analytic"
GEMM = "op: gemm, m: 1024, n: 1024, k: 1024"
GATHER = """\
__global__ void gather(const uint4* table, const int* tokens, uint4* out, int width) {
  const long row = tokens[blockIdx.x];
  for (int at = threadIdx.x; at < width; at += blockDim.x)
    out[blockIdx.x * width + at] = table[row * width + at];
}
"""
GATHER_STACK = """\
extends: generic
bindings:
  gather:
    op: embedding
    code: gather.cu
    grid: [max(rows, 1)]
    block: min(256, cols // 8)
    arg:
      table: bf16[4 * rows, cols]
      tokens: int32[rows]:range[0, 4]
      out: bf16[rows, cols]
      width: cols // 8
    outputs: [out]
"""


@pytest.fixture(autouse=True)
def own_copy(scratch, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ROOFTILE_CACHE", str(scratch / "cache"))
    shutil.copytree("examples/binding", "own")
    gate = Path("own/gate.py")
    gate.write_text(gate.read_text() + 'import extra\nopen("imports.log", "a").write("x")\n')
    Path("own/extra.py").write_text("")


@pytest.fixture
def ask(cli):
    return lambda line: json.loads(cli(line + " --json"))


def append(file, text):
    Path(file).write_text(Path(file).read_text() + text)


def test_a_study_tunes_a_binding_and_does_not_resume_after_its_program_changes(cli, ask):
    Path("own/tuned.yaml").write_text(
        "extends: product-stack.yaml\n"
        "bindings: {product: {let: {depth: 4}, arg: {m: m, n: n, k: k, stages: depth}}}"
    )
    Path("s.yaml").write_text(
        f"command: kernel\nbase: {{{GEMM}, device: h100-sxm, stack: own/tuned.yaml}}\n"
        "vary: {stack.bindings.product.let.depth.value: [1, 4]}"
    )
    assert ask("sweep s.yaml --out s.db")["failed"] == 0
    rows = csv.DictReader(cli("export s.db").splitlines())
    shallow, deep = (float(row["time_us"]) for row in rows)
    assert shallow > 1.1 * deep
    cli("sweep s.yaml --out s.db")
    append("own/product.yaml", "overhead: 1 us\n")
    assert "product.yaml" in cli("sweep s.yaml --out s.db", status=2)


def test_a_search_ranks_layouts_with_the_bound_kernel(ask):
    found = ask(
        "search train --model llama-3-8b --device h100-sxm --gpus 8 --seq 1024 --tp 2 --pp 1 "
        "--cp 1 --micro-batch 1 --fidelity analytic --stack own/product-stack.yaml"
    )
    assert found["best"][0]["bindings"][0]["shapes"] > 0


def test_calibrate_fits_nothing_to_a_bound_kernel(cli):
    Path("rows.csv").write_text(
        "op,m,n,k,device,stack,time_us\n"
        + "".join(f"gemm,{m},4096,4096,h100-sxm,own/product-stack.yaml,30\n" for m in (8, 16, 512))
    )
    assert "its stack binds" in cli("calibrate rows.csv --out c.yaml --fidelity analytic")


def test_nothing_runs_code_without_consent(cli):
    stack = "own/gate-stack.yaml"
    assert "gate.py" in cli(f"describe stack {stack}")
    Path("s.yaml").write_text(
        f"command: kernel\nbase: {{{GEMM}, stack: {stack}}}\nvary: {{device: [h100-sxm]}}"
    )
    for line in (INFER, f"search {INFER}", f"sensitivity {INFER}"):
        assert "--run-code" in cli(f"{line} --stack {stack}", status=2)
    assert "--run-code" in cli("sweep s.yaml --out s.db", status=2)
    assert not Path("imports.log").exists()


@needs_triton
def test_a_triton_kernel_runs_in_a_model_and_a_study_watches_its_imports(cli, ask):
    bound = "--stack own/gate-stack.yaml --run-code"
    lone = ask(f"kernel silu_mul --rows 4096 --cols 14336 --device h100-sxm {bound}")
    assert lone["dram_bytes"] == pytest.approx(3 * 2 * 4096 * 14336, rel=0.15)
    assert any("tl.load" in line["text"] for line in lone["lines"])
    result = ask(f"{INFER} {bound}")
    assert result["bindings"][0]["shapes"] == 2  # of the prompt, and of decoding
    assert not any("binding" in warning for warning in result["warnings"])
    assert result["latency_ms"] != ask(INFER)["latency_ms"]
    assert Path("imports.log").read_text() == "x"
    Path("s.yaml").write_text(
        "command: kernel\nvary: {rows: [64, 128]}\n"
        "base: {op: silu_mul, cols: 14336, device: h100-sxm, stack: own/gate-stack.yaml}"
    )
    assert ask("sweep s.yaml --out s.db --run-code")["failed"] == 0
    append("own/extra.py", "CHANGED = 1\n")
    assert "extra.py" in cli("sweep s.yaml --out s.db --run-code", status=2)


@needs_nvcc
def test_a_cuda_kernel_gets_values_and_the_state_of_the_cache(cli, ask):
    Path("own/gather.cu").write_text(GATHER)
    Path("own/gather.yaml").write_text(GATHER_STACK)
    line = "kernel embedding --rows 512 --device h100-sxm --stack own/gather.yaml --run-code"
    cold, warm = (ask(f"{line} --cols 4096 --cache {cache}") for cache in ("cold", "warm"))
    assert cold["kernel"]["threads"] == 256
    assert cold["dram_bytes"] >= 2 * 512 * 4096 > 10 * warm["dram_bytes"]
    assert "own/gather.yaml:4: the binding 'gather'" in cli(f"{line} --cols 4", status=2)
