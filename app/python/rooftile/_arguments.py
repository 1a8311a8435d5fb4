"""Python's values, as the text that the command line takes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from rooftile._core import InputError
from rooftile._device import Device, items_of
from rooftile._tensors import argument_items

if TYPE_CHECKING:
    import pandas

Path: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = Path | float | Device | Mapping[str, float | str] | Iterable[float | str] | None


def options_of(fields: Mapping[str, Value]) -> dict[str, list[str]]:
    options: dict[str, list[str]] = {}
    for name, value in fields.items():
        if name.startswith("no_") and isinstance(value, bool):
            options[name[3:]] = [str(not value)]
        elif isinstance(value, (str, int, float)):
            options[name] = [str(value)]
        elif name == "device" and isinstance(value, Device) and not fields.get("set"):
            # As overrides, so that the result lists the changes.
            options |= {"device": [value._base], "set": items_of(value._changes)}
        elif name == "arg" and isinstance(value, Mapping):
            options[name] = argument_items(value)
        elif isinstance(value, Mapping):
            if name not in ("set", "scale", "define"):
                raise InputError(f"{name}: takes no dict; write it to a file, and name that")
            options.setdefault(name, []).extend(items_of(value))
        elif value is not None:
            plain = _plain(value)
            items = plain if isinstance(plain, list) else [plain]
            options.setdefault(name, []).extend(map(str, items))
    return options


def frame_text(frame: pandas.DataFrame) -> str:
    """The frame as CSV. A cell may hold a Device."""
    named = frame.map(lambda cell: cell._reference() if isinstance(cell, Device) else cell)
    return str(named.to_csv(index=False))


def document_text(document: Mapping[str, Any]) -> str:
    """A study or a comparison as JSON, which the YAML reader accepts."""
    import json

    return json.dumps(_plain(document), indent=1, ensure_ascii=False)


def _plain(value: Any) -> Any:
    if isinstance(value, Device):
        return value._reference()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return _plain(value.tolist())
    return [_plain(item) for item in value] if isinstance(value, Iterable) else str(value)
