"""A program that measures one case at a time, when asked: rooftile-measure or collect.py.

It writes a JSON object on each line. The first has the card's `properties` and the `cases`, each
with a `benchmark`, `label`, `variant` and `patience_s`. It then reads the numbers of cases, and
answers each with a `status`, and `rows` (each a `file`, its `cells` and any `twin`) or a `reason`.
After the status `faulted` it exits. Any other line is a library's, and goes to the log.
"""

import itertools
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rooftile_collect.cases import Outcome
from rooftile_collect.results import Cells, Row

from rooftile_measure.deadline import Deadline
from rooftile_measure.process import Process


class UnavailableError(Exception):
    """A whole program cannot run here. The message says why."""


@dataclass(frozen=True)
class ListedCase:
    number: int  # among all the program's cases
    place: int  # among its benchmark's
    benchmark: str
    label: str
    variant: str
    patience_s: float

    @property
    def title(self) -> str:
        return f"{self.benchmark} {self.label}".strip()


class _SilenceError(Exception):
    """The worker hung or died."""


class Worker:
    def __init__(
        self,
        command: Sequence[str],
        start_s: float,
        deadline: Deadline,
        log: Callable[[str], None],
    ) -> None:
        """Starts it, and gives it `start_s` to list its cases."""
        self._log = log
        self._last_words = ""
        try:
            self._process = Process(command, deadline)
        except OSError as error:
            raise UnavailableError(f"{command[0]} cannot be started: {error.strerror}") from error
        try:
            opening = self._receive("cases", start_s)
        except BaseException as error:
            self.stop()
            if isinstance(error, _SilenceError):
                raise UnavailableError(self._last_words or str(error)) from error
            raise
        self.properties: Cells = opening["properties"]
        places: dict[str, Iterator[int]] = defaultdict(itertools.count)
        self.cases = [
            ListedCase(number, next(places[case["benchmark"]]), **case)
            for number, case in enumerate(opening["cases"])
        ]

    def run(self, case: ListedCase) -> Outcome:
        self._process.send(str(case.number))
        return self.answer(case.patience_s)

    def answer(self, patience_s: float) -> Outcome:
        """The next one. If it is `faulted`, the worker is of no more use."""
        try:
            message = self._receive("status", patience_s)
        except _SilenceError as error:
            return Outcome("faulted", reason=str(error))
        rows = [Row(**row) for row in message.get("rows", ())]
        return Outcome(message["status"], rows, message.get("reason", ""))

    def wait_for_exit(self, patience_s: float) -> None:
        self.answer(patience_s)
        self._process.status()

    def stop(self) -> None:
        self._process.stop()

    def _receive(self, key: str, patience_s: float) -> dict[str, Any]:
        until_s = time.monotonic() + patience_s
        try:
            while (line := self._process.read_line(until_s)) is not None:
                # A library's unfinished line may come before the message.
                start = line.find('{"')
                try:
                    message: dict[str, Any] = json.loads(line[start:]) if start >= 0 else {}
                except ValueError:
                    message = {}
                if key in message:
                    return message
                self._log(line)
                self._last_words = line or self._last_words
        except TimeoutError:
            self._last_words = ""
            raise _SilenceError(f"no answer in {patience_s:g} s") from None
        status = self._process.status() or 0
        ending = f"crashed with signal {-status}" if status < 0 else f"exited with status {status}"
        raise _SilenceError(ending)
