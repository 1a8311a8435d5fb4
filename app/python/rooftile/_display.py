"""What a notebook shows. It has no script, so it survives in a notebook that is not trusted."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from rooftile import _core

MOST_ROWS = 12
MOST_COLUMNS = 12
MAIN_KEYS = (
    *("span_us", "time_us", "step_time_s", "tokens_per_s", "mfu", "days_to_train"),
    *("ttft_ms", "tpot_ms", "latency_ms", "output_tokens_per_s"),
    *("peak_memory_gib", "fits", "gpu_power_w", "usd_per_million_tokens"),
)


class Markup(str):
    """Text that is HTML already."""


def cell(value: object) -> str:
    if isinstance(value, Markup):
        return value
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else escape(str(value))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, values: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{cell(value)}</{tag}>" for value in values) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def bar(share: float) -> Markup:
    style = f"width:{160 * share:.0f}px;height:0.8em;background:#3b78c2"
    return Markup(f'<div style="{style}"></div>')


def notes_html(data: Mapping[str, Any]) -> str:
    notes = [*data.get("advice", []), *data.get("warnings", [])]
    return "<ul>" + "".join(f"<li>{cell(note)}</li>" for note in notes) + "</ul>" if notes else ""


def title_of(scenario: Mapping[str, Any]) -> str:
    subject = next(filter(None, map(scenario.get, ("model", "code", "op", "trace"))), None)
    count = f"{scenario['gpus']} x " if scenario.get("gpus", 1) > 1 else ""
    return f"{scenario['command']} {subject} on {count}{scenario['device']}"


def result_html(result: Mapping[str, Any]) -> str:
    known = json.loads(_core.figures())

    def figure(key: str) -> list[object]:
        label, unit = known[key]["label"], known[key].get("unit", "share")
        label += "" if unit == "share" else f", {unit}"
        low, high = result.get("low_" + key), result.get("high_" + key)
        interval = "" if low is None else f"{cell(low)} to {cell(high)}"
        return [label, result[key], interval, result.get("roofline_" + key)]

    figures = [figure(key) for key in MAIN_KEYS if key in result]
    parts = [
        [part["name"], f"{part['share']:.1%}", bar(part["share"]), part.get("limit")]
        for part in result.get("breakdown", [])[:MOST_ROWS]
    ]
    return (
        f"<p><b>{cell(title_of(result['scenario']))}</b></p>"
        + table(["", "predicted", "80% interval", "roofline"], figures)
        + table(["Where the time goes", "share", "", "limited by"], parts)
        + notes_html(result)
    )


def rows_html(rows: Sequence[Mapping[str, Any]], first: Sequence[str] = ()) -> str:
    """The first rows, with the columns in `first` and then those in which the rows differ."""
    shown = rows[:MOST_ROWS]
    keys = dict.fromkeys([*first, *(key for row in shown for key in row)])
    columns = [
        key
        for key in keys
        if any(isinstance(row.get(key), (str, int, float)) for row in shown)
        and not key.startswith(("low_", "high_", "roofline_", "command_line", "interval_basis"))
        and (key in first or len({str(row.get(key)) for row in shown}) > 1 or len(shown) == 1)
    ][:MOST_COLUMNS]
    count = f"{len(shown)} of {len(rows):,} rows; " if len(shown) < len(rows) else ""
    cells = ([row.get(key) for key in columns] for row in shown)
    return table(columns, cells) + f"<p>{count}<code>to_frame()</code> has everything.</p>"


def fields_html(title: str, text: str) -> str:
    return f"<details><summary>{escape(title)}</summary><pre>{escape(text)}</pre></details>"
