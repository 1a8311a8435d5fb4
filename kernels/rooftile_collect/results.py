"""The measurement files, in the same form as rooftile-measure writes them."""

import csv
import io
import itertools
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from rooftile_collect.twins import Twin, TwinFile

Cells = dict[str, str | int | float | None]

TIMING = "cache,launch,load,time_us,spread_us,samples,clock_mhz,power_w"
_VARIANT = "implementation,weights,set,twin"
_ATTENTION = "heads,kv_heads,head_dim,window,kv_dtype,instruction"
_SHAPES = {
    "gemm.csv": "batch,m,n,k,layout,instruction,tile_m,tile_n,tile_k,stages,warps,split_k",
    "attention_prefill.csv": f"batch,seq,{_ATTENTION},tile_m,tile_n,stages,warps",
    "attention_decode.csv": f"batch,context,{_ATTENTION},tile_n,stages,warps,split_k",
    "rowwise.csv": "rows,cols,warps",
}

# Between `version,device` and `source`.
COLUMNS = {
    **{file: f"stack,op,dtype,{shape},{_VARIANT},{TIMING}" for file, shape in _SHAPES.items()},
    "collective.csv": f"stack,op,dtype,gpus,gpus_per_node,bytes,{TIMING}",
    "micro.csv": "benchmark,dtype,instruction,footprint_bytes,sms,kernel,value,unit,spread,samples,"
    "clock_mhz",
    "inference.csv": "gpus,stack,model,dtype,kv_dtype,tp,pp,ep,attention_dp,mode,concurrency,"
    "requests,input_tokens,output_tokens,ttft_ms,tpot_ms,latency_ms,output_tokens_per_s,"
    "gpu_power_w,implementation",
    "training.csv": "gpus,gpus_per_node,nics_per_node,nic_gbps,stack,model,dtype,seq,global_batch,"
    "micro_batch,tp,pp,vpp,cp,ep,dp,zero,sequence_parallel,recompute,attention,optimizer,lora_rank,"
    "step_time_s,peak_memory_gib,needed_memory_gib,implementation",
}


class UsageError(Exception):
    """The command line, a config or the output folder is at fault."""


@dataclass(frozen=True)
class Row:
    """The cells that it lacks are written empty."""

    file: str
    cells: Cells
    twin: Twin | None = None  # that a cell names


def slug(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))


class Table:
    """A CSV file that only grows. One that has other columns is refused."""

    def __init__(self, path: Path, header: str) -> None:
        self._path = path
        self._columns = header.split(",")
        earlier = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
        if earlier and earlier.splitlines()[0] != header:
            raise UsageError(
                f"{path} has other columns than this version writes; give --out a new folder"
            )
        self._opening = "" if earlier.endswith("\n") else "\n" if earlier else header + "\n"

    def append(self, rows: Sequence[Cells]) -> None:
        """In one write, so that a process that is killed leaves all of the rows or none."""
        text = io.StringIO()
        csv.DictWriter(text, self._columns, lineterminator="\n").writerows(
            {
                key: f"{value:.6g}" if isinstance(value, float) else value
                for key, value in row.items()
            }
            for row in rows
        )
        with self._path.open("ab") as file:
            file.write((self._opening + text.getvalue()).encode())
        self._opening = ""


class ResultFolder:
    """Adds results to a folder, and never removes any."""

    def __init__(self, path: Path, device: str) -> None:
        self._path = path
        self._device = device
        path.mkdir(parents=True, exist_ok=True)

    @cached_property
    def _twins(self) -> TwinFile:
        return TwinFile(self._path, partial(print, file=sys.stderr))

    def append(self, row: Row) -> None:
        table = Table(self._path / row.file, f"version,device,{COLUMNS[row.file]},source")
        if row.twin:
            self._twins.add(row.twin)
        common: Cells = {"version": 1, "device": self._device, "source": "rooftile-collect"}
        table.append([common | {"stack": "torch"} | row.cells])

    def write_properties(self, properties: Cells) -> None:
        """rooftile-measure knows more about the card, so what it wrote about this one stands."""
        path = self._path / "properties.json"
        known: Cells = {"version": 1, "device": self._device}
        known |= {key: value for key, value in properties.items() if value is not None}
        if path.exists():
            earlier = _read_object(path)
            if all(earlier.get(key) == known.get(key) for key in ("device", "name")):
                known |= earlier
            else:
                copies = (Path(f"{path}.{number}") for number in itertools.count(1))
                path.rename(next(copy for copy in copies if not copy.exists()))
        if not path.exists() or known != _read_object(path):
            path.write_text(json.dumps(known, indent=2) + "\n", encoding="utf-8")

    def keep_model(self, config: Path) -> None:
        """Rows name a model by its file, so a name must keep meaning one shape."""
        copy = self._path / "models" / f"{config.stem}.json"
        if copy.exists() and copy.read_bytes() != config.read_bytes():
            raise UsageError(f"{copy} is another model of the same name; rename {config}")
        copy.parent.mkdir(exist_ok=True)
        if not copy.exists():
            copy.write_bytes(config.read_bytes())


def _read_object(path: Path) -> Cells:
    try:
        value = json.loads(path.read_text(encoding="utf-8"))
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
