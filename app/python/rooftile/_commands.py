"""The commands, as functions."""

from __future__ import annotations

import json
import os
import pathlib
import tempfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from rooftile import _core
from rooftile._arguments import Path, Value, document_text, frame_text, options_of
from rooftile._cluster import Distributor
from rooftile._device import Device
from rooftile._folder import TemporaryFolder
from rooftile._functions import time_function
from rooftile._results import (
    Comparison,
    DeviceSearch,
    FitReport,
    Record,
    Result,
    SearchResult,
    SweepResult,
    Table,
    Validation,
)

if TYPE_CHECKING:
    import distributed
    import pandas


def kernel(op: str | None = None, **fields: Any) -> Result:
    """Times one operator on one GPU, one collective on several, a tile `program`, or `code`.

    That is a file or a Triton function, and `arg` is a dict of its numbers, tensors and shapes.
    """
    if not isinstance(code := fields.get("code"), (str, os.PathLike, type(None))):
        return time_function(code, fields)
    return Result(_run("kernel", [] if op is None else [op], fields))


def train(**fields: Value) -> Result:
    """Predicts a training step: time, throughput, memory and cost."""
    return Result(_run("train", [], fields))


def infer(**fields: Value) -> Result:
    """Predicts inference: latency, throughput, memory and cost."""
    return Result(_run("infer", [], fields))


def serve(**fields: Value) -> Result:
    """Predicts a server under arriving requests: percentiles, goodput and cost."""
    return Result(_run("serve", [], fields))


def replay(trace: Path, **fields: Value) -> Result:
    """Predicts a profiled job, a Chakra trace or an operator graph on any machine."""
    result = Result(_run("replay", [os.fspath(trace)], fields))
    result._keep = trace  # a traced module's file lasts as long as its graph
    return result


@overload
def search(command: Literal["train", "infer", "serve"], **fields: Value) -> SearchResult: ...
@overload
def search(
    command: Literal["device"], study: Path | Mapping[str, Any], **fields: Any
) -> DeviceSearch: ...
def search(command: str, study: Any = None, **fields: Any) -> SearchResult | DeviceSearch:
    """Finds the best layout or deployment. What is given stays as it is.

    "device" finds the best chips of a `study`, a file or a dict, and says why they are. It takes
    `out` and `client` as `sweep` does.
    """
    if study is None:
        return SearchResult(_run("search", [command], fields))
    client = fields.pop("client", None)
    return DeviceSearch(_run_document(["search", command], study, fields, client))


def sensitivity(command: str, **fields: Value) -> Comparison:
    """Ranks what more of each resource buys, for "infer", "kernel gemm" and the like."""
    words = command.split()
    if (op := fields.pop("op", None)) is not None:
        words.append(str(op))
    return Comparison(_run("sensitivity", words, fields))


def compare(variants: Path | Mapping[str, Any], **options: Value) -> Comparison:
    """Compares variants with a baseline, from a file or a dict of the same form."""
    return Comparison(_run_document(["compare"], variants, options))


def sweep(
    study: Path | Mapping[str, Any],
    out: Path | None = None,
    *,
    client: distributed.Client | None = None,
    **options: Value,
) -> SweepResult:
    """Runs the points of a study, from a file or a dict, that the store `out` lacks.

    They run on this machine's cores, or on the workers of a Dask `client` or `scheduler` address.
    Without `out`, the store lasts as long as the result does.
    """
    folder = None
    if out is None:
        folder = TemporaryFolder()
        out = folder.path / "results.db"
    call = _run_document(["sweep"], study, options | {"out": out}, client)
    return SweepResult(call, _absolute(out), folder)


def merge(*stores: Path, out: Path, **options: Value) -> SweepResult:
    """Joins the stores of one study's shards."""
    call = _run("merge", [os.fspath(store) for store in stores], options | {"out": out})
    return SweepResult(call, _absolute(out))


def export(store: Path) -> SweepResult:
    """Opens a result store."""
    return SweepResult(_core.open_store(os.fspath(store)), _absolute(store))


def predict(rows: Path | pandas.DataFrame, **options: Value) -> Table:
    """The rows of a table of scenarios again, each with its prediction."""
    return Table(_run_tables("predict", [rows], options))


def validate(*measurements: Path | pandas.DataFrame, **options: Value) -> Validation:
    """Compares predictions with measurements; with none, the built-in cited figures."""
    return Validation(_run_tables("validate", list(measurements), options))


def calibrate(*measurements: Path | pandas.DataFrame, **options: Value) -> FitReport:
    """Fits physical parameters to measurements, and writes them to `out`."""
    return FitReport(_run_tables("calibrate", list(measurements), options))


def describe(
    kind: Literal["device", "system", "stack", "model"], name: Path | Device, **options: Value
) -> Record:
    """The fields of a description, and the figures derived from them."""
    given = options_of(options | {"device": name})
    call = _core.run("describe", [kind, *given.pop("device")], given, None, None)
    return Record(json.loads(call.json()))


def builtin(kind: Literal["devices", "systems", "stacks", "models"]) -> Table:
    """What `rooftile list` prints."""
    listed = json.loads(_run("list", [kind], {}).json())
    return Table({"rows": next(rows for rows in listed.values() if isinstance(rows, list))})


def _absolute(path: Path) -> str:
    return str(pathlib.Path(path).absolute())


def _run(name: str, words: list[str], fields: Mapping[str, Value]) -> _core.Call:
    options = options_of(fields)
    # A result's scenario names its command, and can be run again as it is.
    if options.get("command") == [name]:
        del options["command"]
    return _core.run(name, words, options, None, None)


def _run_document(
    command: list[str],
    document: Path | Mapping[str, Any],
    options: Mapping[str, Value],
    client: distributed.Client | None = None,
) -> _core.Call:
    given = options_of(options)
    if client is not None:
        given["scheduler"] = [getattr(client.scheduler, "address", "a closed client")]
    if isinstance(document, Mapping):
        name, text = "<dict>", document_text(document)
    else:
        name, text = os.fspath(document), None
    with Distributor(client) as distributor:
        return _core.run(command[0], [*command[1:], name], given, text, distributor.run)


def _run_tables(
    name: str, tables: list[Path | pandas.DataFrame], options: Mapping[str, Value]
) -> _core.Call:
    with tempfile.TemporaryDirectory(prefix="rooftile-") as folder:
        files = []
        for table in tables:
            if isinstance(table, (str, os.PathLike)):
                files.append(os.fspath(table))
            elif hasattr(table, "columns"):
                files.append(str(pathlib.Path(folder, f"frame-{len(files)}.csv")))
                pathlib.Path(files[-1]).write_text(frame_text(table), encoding="utf-8")
            else:
                raise TypeError(f"{name} takes paths or pandas frames, not {type(table).__name__}")
        return _run(name, files, options)
