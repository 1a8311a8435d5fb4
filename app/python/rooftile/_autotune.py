"""Ranks a Triton kernel's configurations without a GPU."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rooftile import _triton
from rooftile._arguments import Value
from rooftile._core import InputError
from rooftile._functions import Grid, Launcher, function_of
from rooftile._results import Record, Result, Table

_KERNEL_FIGURES = ("registers", "spill_bytes", "shared_bytes", "blocks_per_sm")


class Ranking(Table):
    """A row for each configuration, fastest first. Those that failed come last, with an `error`."""

    _FIRST_COLUMNS = ("config", "time_us", "limit")

    def __init__(self, outcomes: Sequence[tuple[Any, Result | str]]) -> None:
        timed = [(config, each) for config, each in outcomes if isinstance(each, Result)]
        timed.sort(key=lambda pair: pair[1].time_us)
        failed = [(config, each) for config, each in outcomes if isinstance(each, str)]
        #: The triton.Config of each row that was timed, and its whole result.
        self.configs = [config for config, _ in timed]
        self.results = [result for _, result in timed]
        rows = [
            {"config": _config_text(config), "time_us": result.time_us, "limit": result.limit}
            | {key: result.kernel.to_dict().get(key) for key in _KERNEL_FIGURES}
            | {"error": None}
            for config, result in timed
        ]
        blank = dict.fromkeys(("time_us", "limit", *_KERNEL_FIGURES))
        rows += [{"config": _config_text(c)} | blank | {"error": error} for c, error in failed]
        notes = dict.fromkeys(note for result in self.results for note in result.warnings)
        super().__init__({"rows": rows, "warnings": list(notes)})

    @property
    def best(self) -> Any:
        """The fastest triton.Config."""
        if not self.configs:
            raise InputError(f"no configuration could be timed. The first: {self[0].error}")
        return self.configs[0]

    def __reduce__(self) -> tuple[type[Record], tuple[dict[str, Any]]]:
        return Table, (self._data,)

    def __str__(self) -> str:
        lines = [f"{'time':>12}  {'limited by':<16}{'registers':>9}{'spills':>9}  configuration"]
        for row in self:
            if row.error is None:
                figures = f"{row.limit:<16}{row.registers:>9}{row.spill_bytes:>7.0f} B"
                lines.append(f"{row.time_us:>9.1f} us  {figures}  {row.config}")
            else:
                lines += [f"{'failed':>12}{'':38}{row.config}", f"{'':14}{row.error}"]
        return "\n".join([*lines, *(f"Warning: {note}" for note in self.warnings)])


def _config_text(config: Any) -> str:
    settings = config.all_kwargs().items()
    return " ".join(
        f"{name}={value}" for name, value in settings if (name, value) != ("num_ctas", 1)
    )


def autotune(
    kernel: Any,
    grid: Grid,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    configs: Sequence[Any] | None = None,
    **fields: Value,
) -> Ranking:
    """Ranks the configurations of the launch `kernel[grid](*args, **kwargs)` on a `device`.

    `kernel` is a @triton.jit or a @triton.autotune function, and `configs` replaces its own. A
    tensor may be on the meta device, or be a shape such as "bf16[4096,4096]". Other keywords are
    those of `rooftile.kernel`.
    """
    function = function_of(kernel)
    if len(args) > len(function.arg_names):
        raise InputError(
            f"args: {function.__name__} takes {len(function.arg_names)}, not {len(args)}"
        )
    arguments = dict(zip(function.arg_names, args, strict=False))
    if twice := sorted(arguments.keys() & (kwargs or {}).keys()):
        raise InputError(f"kwargs: {', '.join(twice)} is among the args too; keep one")
    launcher = Launcher(kernel, grid, arguments | dict(kwargs or {}), fields)
    if configs is None:
        plain = _triton.import_triton().Config({}, num_warps=None, num_stages=None, num_ctas=None)
        configs = _triton.configs_of(kernel) or [plain]
    if not configs:
        raise InputError("configs: needs at least one triton.Config")
    tuned = {name for config in configs for name in config.all_kwargs()}
    if fixed := sorted(tuned & launcher.given.keys()):
        raise InputError(f"{', '.join(fixed)}: is given, but the configurations set it; keep one")

    def outcome_of(config: Any) -> Result | str:
        try:
            return launcher.time(config)
        except InputError as error:
            return str(error)

    return Ranking([(config, outcome_of(config)) for config in configs])


def keep_best(count: int, **fields: Value) -> Callable[..., list[Any]]:
    """A function that keeps the `count` fastest configurations on a `device`, for Triton to time:

    @triton.autotune(..., prune_configs_by={"early_config_prune": keep_best(3, device="h100-sxm")})

    If none can be timed, it warns and keeps all.
    """
    if count < 1:
        raise InputError(f"count: must be at least 1, not {count}")

    def prune(configs: Sequence[Any], named_args: Mapping[str, Any], /, **launch: Any) -> list[Any]:
        if len(configs) <= count:
            return list(configs)
        grid = launch.pop("grid")
        launch.pop("warmup", None)
        ranking = autotune(
            _asking_tuner(), grid, (), {**named_args, **launch}, configs=configs, **fields
        )
        if not ranking.configs:
            warnings.warn(f"Rooftile keeps every configuration: {ranking[0].error}", stacklevel=2)
        return ranking.configs[:count] or list(configs)

    return prune


def _asking_tuner() -> Any:
    """Triton does not pass the kernel to a pruning function, so it is found among the callers."""
    tuner = _triton.import_triton().runtime.Autotuner
    frame = inspect.currentframe()
    while frame is not None:
        if isinstance(caller := frame.f_locals.get("self"), tuner):
            return caller
        frame = frame.f_back
    raise InputError(
        "keep_best: its function is for triton.autotune to call; use rooftile.autotune"
    )
