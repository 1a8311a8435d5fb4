"""Times a Triton function object, which is compiled in this process."""

from __future__ import annotations

import copy
import json
import linecache
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from rooftile import _core, _triton
from rooftile._arguments import Value, options_of
from rooftile._core import InputError
from rooftile._folder import TemporaryFolder
from rooftile._results import Result
from rooftile._tensors import argument_items, is_tensor, layout_of, plain_number

Grid: TypeAlias = int | Sequence[int] | Callable[[dict[str, Any]], Sequence[int]]

_ARRAY = re.compile(r"[\w.]+\[[\dkKM, ]*\](:.*)?")


def _each_leaf(name: str, value: Any, change: Callable[[str, Any], Any]) -> Any:
    if not isinstance(value, tuple):
        return change(name, value)
    items = [_each_leaf(f"{name}[{index}]", item, change) for index, item in enumerate(value)]
    return type(value)(*items) if hasattr(value, "_fields") else tuple(items)


def _stand_in(name: str, value: Any) -> Any:
    """Hooks are given these, so that none writes to the user's tensors."""
    if isinstance(value, str) and _ARRAY.fullmatch(value):
        return _triton.array_of(json.loads(_core.triton_argument(f"{name}={value}")))
    if _triton.is_descriptor(value):
        descriptor = copy.copy(value)
        descriptor.base = layout_of(name, value.base)
        return descriptor
    return layout_of(name, value) if is_tensor(value) else plain_number(value)


def _sources_of(assembly: str) -> dict[str, str]:
    """The text of the sources that only Python holds, such as a notebook's cells."""
    directives = re.findall(
        r'^\s*\.file\s+\d+\s+"([^"]*)"(?:\s+"([^"]*)")?', assembly, re.MULTILINE
    )
    names = {str(Path(*filter(None, parts))) for parts in directives}
    known = {name: linecache.getlines(name.removeprefix("./")) for name in names}
    return {name: "".join(lines) for name, lines in known.items() if not Path(name).is_file()}


class Launcher:
    """A kernel with its grid and arguments, on one machine."""

    def __init__(
        self, kernel: Any, grid: Grid, arguments: Mapping[str, Any], fields: Mapping[str, Value]
    ) -> None:
        self.kernel, self.grid = kernel, grid
        self.options = options_of(fields)
        self.function = function_of(kernel)
        self.given = {name: _each_leaf(name, v, _stand_in) for name, v in arguments.items()}
        for flag, option in ("warps", "num_warps"), ("stages", "num_stages"):
            if flag in self.options:
                self.given[option] = int(self.options.pop(flag)[-1])
        self.items = argument_items(arguments)
        machine = {key: self.options.get(key, []) for key in ("set", "scale")}
        gpu = _core.triton_gpu(self.options.get("device", [""])[-1], **machine)
        self.gpu = _triton.AbsentGpu(**json.loads(gpu))

    def time(self, config: Any = None, warnings: Sequence[str] = ()) -> Result:
        """Raises InputError if it does not compile, does not fit or cannot be read."""
        file = self.function.fn.__code__.co_filename
        try:
            with self.gpu.active():
                answer, bound = _triton.compile_kernel(self.kernel, self.given, config, self.gpu)
            grid = self.grid(bound) if callable(self.grid) else self.grid
        except Exception as error:  # Triton's, or that of the user's hooks
            raise InputError(_triton.describe_error(error, file)) from error
        answer |= {"file": file, "sources": _sources_of(answer["assembly"]), "warnings": warnings}
        folder = TemporaryFolder()
        code = folder.path / f"{self.function.__name__}.triton"
        code.write_text(json.dumps(answer), encoding="utf-8")
        passed = {slot["name"] for slot in answer["entries"][0]["slots"]}
        items = [item for item in self.items if item.partition("=")[0] in passed]
        options = self.options | options_of({"code": code, "grid": grid}) | {"arg": items}
        result = Result(_core.run("kernel", [], options, None, None))
        result._keep = folder  # its page runs the scenario again
        return result


def function_of(kernel: Any) -> Any:
    """The jit function inside the wrappers."""
    try:
        return _triton.layers_of(kernel)[-1]
    except _triton.RefusalError as error:
        raise InputError(str(error)) from error


def time_function(kernel: Any, fields: Mapping[str, Any]) -> Result:
    """What rooftile.kernel does when its `code` is no file."""
    rest = {name: value for name, value in fields.items() if name not in ("code", "grid", "arg")}
    if fields.get("grid") is None:
        raise InputError("grid: is required, as a tuple or as a function of the arguments")
    launcher = Launcher(kernel, fields["grid"], fields.get("arg") or {}, rest)
    warnings: list[str] = []
    return launcher.time(_triton.choose_config(kernel, launcher.given, warnings), warnings)
