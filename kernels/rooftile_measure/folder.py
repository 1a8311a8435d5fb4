"""The output folder: eight files at most, each written as soon as there is something for it."""

import csv
import fcntl
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from rooftile_collect.results import (
    COLUMNS,
    TIMING,
    Cells,
    ResultFolder,
    Row,
    Table,
    UsageError,
    slug,
)
from rooftile_collect.twins import TwinFile

# The tables have a few thousand rows at most. Only a library's chatter could fill a file.
LARGEST_LOG_BYTES = 15 * 2**20
_LARGEST_CHATTER_BYTES = 8 * 2**20

# Whole runs share a table, and so each row names its command.
_COMMANDS = {"inference.csv": "infer", "training.csv": "train"}
_KERNEL_FILES = [file for file in COLUMNS if file not in ("micro.csv", *_COMMANDS)]


def _columns_of(files: Iterable[str]) -> str:
    """Of all of them, without a kernel's timing."""
    lists = (COLUMNS[file].removesuffix(f",{TIMING}").split(",") for file in files)
    return ",".join(dict.fromkeys(column for columns in lists for column in columns))


_KERNEL_COLUMNS = _columns_of(_KERNEL_FILES)
LAUNCH_COLUMNS = ("ID", "Kernel Name", "Block Size", "Grid Size", "CC")
METRIC_COLUMNS = ("Metric Name", "Metric Unit", "Metric Value")
_TABLES = {
    "micro.csv": COLUMNS["micro.csv"],
    "runs.csv": f"command,{_columns_of(_COMMANDS)}",
    "kernels.csv": f"{_KERNEL_COLUMNS},{TIMING}",
    "counters.csv": ",".join((_KERNEL_COLUMNS, *LAUNCH_COLUMNS, *METRIC_COLUMNS)),
}
# A case that failed gets one more try, in a later call.
_TRIES = 2


class Folder:
    def __init__(self, path: Path, device: str | None) -> None:
        """Refuses a folder that it could not add to, before any time is spent."""
        self.path = path
        self._device = device
        path.mkdir(parents=True, exist_ok=True)
        self._tables = {
            file: Table(path / file, f"version,device,{columns},source")
            for file, columns in _TABLES.items()
        }
        self._card = self._read_card()
        if device and self._card and self._card.get("device") != device:
            raise UsageError(
                f"{path} calls its card {self._card.get('device')!r}, not {device!r}; "
                "leave out --device, or give --out a new folder"
            )
        self._log = (path / "log").open("ab", buffering=0)
        try:
            fcntl.flock(self._log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            self.close()
            raise UsageError(f"another call is measuring into {path}") from error
        except OSError:
            pass  # some network file systems have no locks
        self._outcomes = self._read_progress()
        self._twins = TwinFile(path, self.say)

    def close(self) -> None:
        self._log.close()

    def say(self, line: str) -> None:
        self._write_log(line, LARGEST_LOG_BYTES)
        print(line, file=sys.stderr, flush=True)

    def log(self, line: str) -> None:
        """For other programs' output."""
        self._write_log(f"  | {line}", _LARGEST_CHATTER_BYTES)

    def note_card(self, properties: Cells) -> None:
        """Rows of two cards would pass for one's, so another card is refused."""
        name = properties["name"]
        if self._card and self._card.get("name") != name:
            raise UsageError(
                f"{self.path} holds results of {self._card.get('name')}, and this is {name}; "
                "give --out a new folder"
            )
        self._device = str(self._card.get("device") or self._device or slug(str(name)))
        ResultFolder(self.path, self._device).write_properties(
            properties | {"device": self._device}
        )
        self._card = self._read_card()

    def is_measured(self, key: str) -> bool:
        return self._outcomes[key]["measured"] > 0

    def has_failed_for_good(self, key: str) -> bool:
        return self._outcomes[key]["failed"] >= _TRIES

    def has_measured(self) -> bool:
        return any(outcomes["measured"] for outcomes in self._outcomes.values())

    def add(self, key: str, rows: Sequence[Row], common: Cells) -> None:
        """The rows go first: a call that is killed in between repeats a case, and loses none."""
        tables: dict[str, list[Cells]] = defaultdict(list)
        for row in rows:
            if row.twin:
                self._twins.add(row.twin)
            cells = {"version": 1, "device": self._device} | common | row.cells
            if row.file in _COMMANDS:
                tables["runs.csv"].append(cells | {"command": _COMMANDS[row.file]})
            else:
                tables[row.file if row.file in _TABLES else "kernels.csv"].append(cells)
        for file, added in tables.items():
            self._tables[file].append(added)
        self._record(key, "measured")

    def add_failure(self, key: str) -> None:
        self._record(key, "failed")

    def kernel_rows(self) -> list[dict[str, str]]:
        path = self.path / "kernels.csv"
        text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
        return list(csv.DictReader(text.splitlines()))

    def _write_log(self, line: str, largest_bytes: int) -> None:
        data = f"{line}\n".encode(errors="replace")
        if self._log.tell() + len(data) <= largest_bytes:
            self._log.write(data)

    def _read_card(self) -> Cells:
        path = self.path / "properties.json"
        if not path.exists():
            return {}
        try:
            card: Cells = dict(json.loads(path.read_text(encoding="utf-8")))
        except (ValueError, TypeError) as error:
            raise UsageError(f"{path} is not a JSON object: {error}") from error
        return card

    def _record(self, key: str, status: str) -> None:
        self._outcomes[key][status] += 1
        with (self.path / "progress").open("ab") as file:
            # The line's end comes first, so that one cut short does not spoil the next.
            file.write(f"\n{status} {key}".encode())

    def _read_progress(self) -> dict[str, Counter[str]]:
        outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        path = self.path / "progress"
        text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
        for line in text.splitlines():
            status, _, key = line.partition(" ")
            outcomes[key][status] += 1
        return outcomes
