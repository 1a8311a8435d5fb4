"""Compiles the Triton kernels for a GPU that is not there, and describes each in a line of JSON.

Usage: compile_triton.py cuda:90|hip:gfx942 FOLDER DEVICE [all]. Without `all`, it takes one tiling
of each. The folder gets their rows and twins, as of cold calls that are said to take 100 us.
"""

import json
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "kernels"))

import torch
import triton
from rooftile_collect import triton_cases
from rooftile_collect.machine import Machine
from rooftile_collect.machine_code import machine_code_of
from rooftile_collect.results import ResultFolder, Row
from rooftile_collect.triton_kernels import rowwise, stamp
from rooftile_collect.triton_twins import module_of
from triton.backends.compiler import GPUTarget

MOST_SHARED_BYTES = {"cuda": 227 * 1024, "hip": 64 * 1024}
backend, architecture = sys.argv[1].split(":")


class AbsentGpu:
    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        if backend == "cuda":
            return GPUTarget(backend, int(architecture), 32)
        return GPUTarget(backend, architecture, 64)


def spills_of(compiled):
    if backend == "hip":
        return int(re.search(r"\.private_segment_fixed_size:\s*(\d+)", compiled.asm["amdgcn"])[1])
    return machine_code_of(Path(module_of(compiled)["binary_file"]))["entries"][0]["stack_bytes"]


triton.runtime.driver.set_active(AbsentGpu())
machine = Machine(None, "bf16").without_memory()
folder = ResultFolder(Path(sys.argv[2]), sys.argv[3])
timing = {"cache": "cold", "launch": "graph", "load": "burst", "time_us": 100}
seen = set()
for entry in triton_cases.entries("bf16", small=False):
    if (kind := (entry.benchmark, entry.shape["op"])) in seen and "all" not in sys.argv:
        continue
    program = entry.build(machine)
    compiled = program.launches[program.main].compile()
    if compiled.metadata.shared > MOST_SHARED_BYTES[backend]:  # a GPU skips it too
        continue
    seen.add(kind)
    cells = {"stack": "triton", "dtype": "bf16"} | entry.shape | entry.tiling | timing
    row = program.with_twin(Row(entry.file, cells))
    folder.append(row)
    spills = spills_of(compiled)
    print(json.dumps({"benchmark": entry.benchmark, "spills": spills} | row.cells), flush=True)

rows = machine.random(64, 4096)
rowwise.gate(rows, rows, machine.random(64, 2048)).compile()
if backend == "cuda":
    ptx = stamp.stamp(torch.zeros((132, 4), dtype=torch.int64)).compile().asm["ptx"]
    assert all(register in ptx for register in ("%smid", "%clock64", "%globaltimer"))
