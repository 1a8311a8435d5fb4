"""Predicts how LLM training and inference run on GPUs, built or imagined, and says why.

Each function is a command of the command line, and takes its flags as keywords:

>>> import rooftile
>>> rooftile.train(model="llama-3-8b", device="h100-sxm", gpus=8, zero=3).fits
True
"""

from rooftile._autotune import Ranking, autotune, keep_best
from rooftile._commands import (
    builtin,
    calibrate,
    compare,
    describe,
    export,
    infer,
    kernel,
    merge,
    predict,
    replay,
    search,
    sensitivity,
    serve,
    sweep,
    train,
    validate,
)
from rooftile._core import InputError, StorageError, release
from rooftile._device import Device
from rooftile._graph import Graph, trace
from rooftile._results import (
    Comparison,
    DeviceSearch,
    FitReport,
    Record,
    Report,
    Result,
    SearchResult,
    SweepResult,
    Table,
    Validation,
)

__version__ = release
__all__ = [
    "Comparison",
    "Device",
    "DeviceSearch",
    "FitReport",
    "Graph",
    "InputError",
    "Ranking",
    "Record",
    "Report",
    "Result",
    "SearchResult",
    "StorageError",
    "SweepResult",
    "Table",
    "Validation",
    "autotune",
    "builtin",
    "calibrate",
    "compare",
    "describe",
    "export",
    "infer",
    "keep_best",
    "kernel",
    "merge",
    "predict",
    "replay",
    "search",
    "sensitivity",
    "serve",
    "sweep",
    "trace",
    "train",
    "validate",
]
