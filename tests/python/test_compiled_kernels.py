"""Kernels as people write them, through the real compilers, against amounts worked out by hand."""

import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
KERNELS = ROOT / "tests" / "compiled" / "kernels"
# Every kernel's arrays fit L2, or are read once, so DRAM moves each byte once.
SIDE = 1024
SQUARES = " ".join(f"--arg {name}=bf16[{SIDE},{SIDE}]" for name in "abc")
TILES = "--arg tile_m=128 --arg tile_n=128 --arg tile_k=64"
SIZES = f"--arg m={SIDE} --arg n={SIDE} --arg k={SIDE} {TILES}"
STRIDES = f"--arg a_row={SIDE} --arg a_col=1 --arg b_row={SIDE} --arg b_col=1 --arg c_row={SIDE}"
GENERAL = f"gemm.py --entry general --grid 64 {SQUARES} {SIZES} {STRIDES} --arg band=8"
GEMM = 2 * SIDE**3, 3 * 2 * SIDE**2
HEADS = "--arg q=bf16[8,1024,128] --arg k=bf16[2,1024,128] --arg v=bf16[2,1024,128]"
PAGED = (
    "attention.py --entry paged_decode --grid 16,8 --stages 2 --arg q=bf16[16,32,128] "
    "--arg k=bf16[512,8,64,128] --arg v=bf16[512,8,64,128] --arg out=bf16[16,32,128] "
    "--arg page_table=int32[16,32]:permutation[1] --arg scale=0.1 --arg table_width=32 "
    "--arg group=4 --arg width=128 --arg page=64 --arg lengths=int32[16]"
)
# The sequences have 1, 3, ... 31 pages of 64 tokens, for each of 8 KV heads.
PAGES = 8 * sum(range(1, 32, 2))
CASES = {
    "cp.async and mma": ("a100-sxm-80gb", GENERAL, *GEMM),
    "mfma": ("mi300x", GENERAL + " --stages 2", *GEMM),
    "flattened persistent loop": (
        "h100-sxm",
        f"gemm.py --entry persistent --grid 14 --warps 8 {SQUARES} {SIZES} --arg flatten=1",
        *GEMM,
    ),
    "specialised warps and descriptors": (
        "b200-sxm",
        f"descriptors.py --entry on_device --grid 14 {SQUARES} {SIZES} --arg specialize=1",
        *GEMM,
    ),
    # 36 pairs of 128 queries and 128 keys in each head, and two products for each.
    "loops that depend on the block": (
        "h100-sxm",
        f"attention.py --entry causal --grid 8,8 --warps 8 --stages 2 {HEADS} "
        "--arg out=bf16[8,1024,128] --arg scale=0.1 --arg length=1024 --arg group=4 "
        "--arg width=128 --arg tile_q=128 --arg tile_k=64",
        8 * 36 * 2 * 2 * 128**3,
        (8 + 2 + 2 + 8) * 1024 * 128 * 2,
    ),
    "page table and lengths": (
        "h100-sxm",
        PAGED + ":range[64,128]",
        PAGES * 2 * 2 * 16 * 64 * 128,
        PAGES * 2 * 64 * 128 * 2 + 2 * 16 * 32 * 128 * 2,
    ),
    "CUDA stencil": (
        "h100-sxm",
        "plain.cu --entry stencil --grid 64,256 --block 32,8 --arg in=fp32[2048,2048] "
        "--arg out=fp32[2048,2048] --arg height=2048 --arg width=2048",
        0,
        2 * 4 * 2048**2,
    ),
    "CUDA wgmma and TMA": (
        "h100-sxm",
        "wgmma.cu --grid 8,8 --block 384 --shared-bytes 131072 --arg c=bf16[1024,1024] "
        "--arg a=bf16[1024,1024]:block[128,64] --arg b=bf16[1024,1024]:block[128,64] "
        "--arg n=1024 --arg k=1024",
        *GEMM,
    ),
}


@pytest.fixture(autouse=True)
def compilers(scratch, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ROOFTILE_CACHE", str(scratch / "cache"))


def line_of(device, launch):
    if ".py" in launch and importlib.util.find_spec("triton") is None:
        pytest.skip("this Python has no Triton")
    if ".cu" in launch and shutil.which("nvcc") is None:
        pytest.skip("nvcc is not on the PATH")
    return f"kernel --device {device} --cache cold --stack generic --code {KERNELS}/{launch}"


@pytest.mark.parametrize(("device", "launch", "flop", "dram_bytes"), CASES.values(), ids=CASES)
def test_work_and_traffic_are_the_kernels_and_its_dump_runs_alike(
    cli, scratch, device, launch, flop, dram_bytes
):
    dump = scratch / "program.yaml"
    result = json.loads(cli(f"{line_of(device, launch)} --json --dump-program {dump}"))
    assert result["flop"] == pytest.approx(flop, rel=0.01)
    assert result["dram_bytes"] == pytest.approx(dram_bytes, rel=0.03)
    assert result["time_us"] > result["roofline_time_us"]
    assert [w for w in result["warnings"] if not w.startswith("no measurement")] == []
    again = json.loads(cli(f"kernel --device {device} --program {dump} --json"))
    assert again["time_us"] == pytest.approx(result["time_us"], rel=0.01)


def test_lengths_that_are_not_given_are_refused_by_line(cli):
    assert "depends on the values of 'lengths'" in cli(line_of("h100-sxm", PAGED), status=2)
