"""What the commands return."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from rooftile import _core, _display

if TYPE_CHECKING:
    import pandas

_RESULT_KEYS = frozenset(_core.result_keys())


class Record:
    """An object of a command's JSON, whose keys are attributes."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    def to_dict(self) -> dict[str, Any]:
        """What --json prints."""
        return copy.deepcopy(self._data)

    def __getitem__(self, key: str) -> Any:
        return _wrapped(self._data[key])

    def keys(self) -> list[str]:
        return list(self._data)

    def __contains__(self, key: str) -> bool:
        return key in self._data

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._data:
            raise AttributeError(f"this {type(self).__name__} has no {key!r}", name=key, obj=self)
        return self[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._data]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self._data == other._data

    def __reduce__(self) -> tuple[type[Record], tuple[dict[str, Any]]]:
        return type(self), (self._data,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._data})"


class Report(Record):
    """A command's whole answer. `print` gives the terminal's report."""

    _ROWS: ClassVar[str] = ""
    _FIRST_COLUMNS: ClassVar[tuple[str, ...]] = ()
    warnings: list[str]

    def __init__(self, source: _core.Call | dict[str, Any]) -> None:
        if isinstance(source, dict):
            self._call = None
            self._data = source
        else:
            self._call = source

    @cached_property
    def _data(self) -> dict[str, Any]:  # type: ignore[override]
        data: dict[str, Any] = json.loads(self._origin().json())
        return data

    def to_frame(self, part: str | None = None) -> pandas.DataFrame:
        """The main table, or that of a list such as "breakdown"."""
        try:
            import pandas
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError("frames need pandas; run: pip install pandas") from error
        parts = [key for key, value in self._data.items() if _is_table(value)]
        if part is not None and self._data.get(part) != [] and part not in parts:
            raise KeyError(f"there is no table {part!r}; choose from: {', '.join(parts)}")
        rows = self._rows() if part is None else self._data[part]
        frame: pandas.DataFrame = pandas.DataFrame([_flat(row) for row in rows])
        return frame

    def to_html(self) -> str:
        """The page that --html writes."""
        return self._origin().page()

    def save_html(self, file: str | os.PathLike[str]) -> None:
        """Writes the page of `to_html` to a file."""
        self._origin().save_page(os.fspath(file))

    def __str__(self) -> str:
        return self._call.text() if self._call else repr(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {len(self._rows())} rows>"

    def _repr_html_(self) -> str:
        rows = [_flat(row) for row in self._rows()]
        return _display.rows_html(rows, self._FIRST_COLUMNS) + _display.notes_html(self._data)

    def _rows(self) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self._data.get(self._ROWS, [])
        return rows

    def _origin(self) -> _core.Call:
        if self._call is None:
            raise ValueError("only what a function returned has a page; run its scenario again")
        return self._call


class Result(Report):
    """The result of one scenario. A key that only another command sets is None."""

    _keep: object = None  # the folder of files that its scenario names
    scenario: Record
    breakdown: list[Record]
    gpu_power_w: float
    # kernel and replay
    time_us: float
    dram_bytes: float
    energy_j: float
    lines: list[Record] | None
    kernel_count: int
    recorded_time_us: float
    span_us: float
    # train
    step_time_s: float
    tokens_per_s: float
    mfu: float
    days_to_train: float
    # infer and serve
    ttft_ms: float
    tpot_ms: float
    latency_ms: float
    output_tokens_per_s: float
    max_concurrency: int
    kv_capacity_gib: float
    kv_cache_tokens: float
    weights_gib: float
    request_kv_bytes: float
    ttft_p99_ms: float
    tpot_p99_ms: float
    itl_p50_ms: float
    itl_p99_ms: float
    completed_requests: int
    rejected_requests: int
    short_pool: str | None
    launcher: str | None
    # train, infer and serve
    peak_memory_gib: float
    needed_memory_gib: float
    fits: bool
    usd_per_million_tokens: float

    def __getattr__(self, key: str) -> Any:
        if key not in _RESULT_KEYS:
            return super().__getattr__(key)
        if self._call is not None and (number := self._call.number(key)) is not None:
            return number
        return _wrapped(self._data.get(key))

    def __repr__(self) -> str:
        data = self._data
        figures = (f"{key}={_display.cell(data[key])}" for key in _display.MAIN_KEYS if key in data)
        return f"<Result of {_display.title_of(data['scenario'])}: {' '.join(figures)}>"

    def _repr_html_(self) -> str:
        return _display.result_html(self._data)

    def _rows(self) -> list[dict[str, Any]]:
        return [self._data]


class SearchResult(Report):
    """The best candidates, best first."""

    _ROWS = "best"
    _FIRST_COLUMNS = (
        *("gpus", "tp", "pp", "dp", "concurrency", "step_time_s", "mfu", "tpot_ms"),
        *("output_tokens_per_s_per_gpu", "usd_per_million_tokens"),
    )
    best: list[Result]
    evaluated: int


class DeviceSearch(Report):
    """The best chips of a study, best first, with the limits that bind and what each step buys."""

    _ROWS = "best"
    _FIRST_COLUMNS = ("name", "speedup")
    best: list[Record]
    evaluated: int
    limits: list[Record]
    margins: list[Record]

    def _rows(self) -> list[dict[str, Any]]:
        def named(chip: dict[str, Any]) -> dict[str, Any]:
            return {each["key"]: each["value"] for each in chip["settings"] + chip["figures"]}

        return [{"name": chip["name"]} | named(chip) | chip for chip in super()._rows()]


class Comparison(Report):
    """Variants against a baseline, from `compare` or `sensitivity`."""

    _ROWS = "variants"
    baseline: Record
    variants: list[Record]


class Validation(Report):
    """Errors against measurements, overall and by group."""

    _ROWS = "groups"
    overall: Record
    groups: list[Record]


class FitReport(Report):
    """The fitted parameters, and the errors before and after."""

    _ROWS = "parameters"
    overall: Record
    parameters: list[Record]


class Table(Report):
    """A table, which iterates over its rows."""

    _ROWS = "rows"

    def __iter__(self) -> Iterator[Record]:
        return map(Record, self._rows())

    def __getitem__(self, key: int | str) -> Any:
        return super().__getitem__(key) if isinstance(key, str) else Record(self._rows()[key])

    def __len__(self) -> int:
        return len(self._rows())


class SweepResult(Table):
    """A result store: its counts, its Pareto front, and a row for each point."""

    _FIRST_COLUMNS = ("point",)
    points: int
    stored: int
    failed: int
    pareto: list[Record] | None  # None while points are missing

    def __init__(
        self, source: _core.Call | dict[str, Any], store: str, keep: object = None
    ) -> None:
        super().__init__(source)
        self.store = store
        self._keep = keep  # the folder of a store that the caller did not name

    def to_csv(self, *, breakdown: bool = False) -> str:
        """What `rooftile export` prints; with `breakdown`, also each part of the time."""
        return self._export("csv", breakdown)

    def __len__(self) -> int:
        return self.stored

    def __repr__(self) -> str:
        return f"<SweepResult with {self.stored} of {self.points} points, in {self.store}>"

    def __reduce__(self) -> tuple[type[Record], tuple[dict[str, Any]]]:
        return Table, (self._data | {"rows": self._rows()},)

    def _rows(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self._export("jsonl").split("\n") if line]

    def _export(self, form: str, breakdown: bool = False) -> str:
        options = {"format": [form], "breakdown": [str(breakdown)]}
        return _core.run("export", [self.store], options, None, None).printed()


def _wrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return Result(value) if "scenario" in value and "version" in value else Record(value)
    return [_wrapped(item) for item in value] if isinstance(value, list) else value


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _flat(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flattens nested objects into columns, the scenario's unprefixed. Drops nested tables."""
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat |= _flat(value, "" if key == "scenario" else f"{prefix}{key}.")
        elif not _is_table(value):
            flat[prefix + key] = value
    return flat
