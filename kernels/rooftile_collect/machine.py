"""The device being measured: its properties, clocks and timers. ROCm also goes by torch.cuda."""

import copy
import gc
import importlib
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from rooftile_collect.cases import UnsupportedError
from rooftile_collect.clock import stamped_clock_mhz
from rooftile_collect.results import Cells, UsageError

Work = Callable[[], object]

# Much of torch.cuda has no annotations, and which part varies with the release.
_cuda: Any = torch.cuda

# The `torch` stack models FlashAttention 2. Left to choose, PyTorch takes cuDNN's on Hopper.
ATTENTION_BACKEND = "flash_attention_2"

# Four times MI300's Infinity Cache, which PyTorch does not report.
_EVICTION_BYTES = 2**30
# About 2 ms, in which the host queues the samples, so that the GPU never waits for it within one.
_HEAD_START_CYCLES = 4_000_000
MOST_SAMPLES = 15
_MEMORY_RESOLUTION = 0.004


@dataclass(frozen=True)
class Samples:
    times_us: list[float]
    clock_mhz: float | None = None  # cycles over time, within the samples


class Machine:
    def __init__(self, gpu: int | None, dtype: str) -> None:
        """`gpu` is None for the CPU."""
        self.is_gpu = gpu is not None
        self.dtype_name = dtype
        self.dtype = {"bf16": torch.bfloat16, "fp16": torch.float16}[dtype]
        self.device = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
        torch.manual_seed(0)
        if gpu is None:
            return
        if not _cuda.is_available():
            raise UnsupportedError(
                "no GPU to measure: this PyTorch finds none (--cpu tries the script)"
            )
        if gpu >= _cuda.device_count():
            last = _cuda.device_count() - 1
            raise UsageError(f"--gpu {gpu}: the GPUs here are numbered 0 to {last}")
        _cuda.set_device(self.device)
        # Graphs cannot be captured on the default stream, and libraries set up for each stream.
        _cuda.set_stream(_cuda.Stream())

    def properties(self) -> Cells:
        """None stands for what this release of PyTorch does not report."""
        versions: Cells = {
            "torch_version": str(torch.__version__),
            "triton_version": _triton_version(),
        }
        if not self.is_gpu:
            return {"name": "CPU", "gpu_count": 0, **versions}
        card = _cuda.get_device_properties(self.device)

        def megahertz(attribute: str) -> float | None:
            return getattr(card, attribute, 0) / 1000 or None

        return {
            "name": card.name,
            "compute_capability": f"{card.major}.{card.minor}",
            "sm_count": card.multi_processor_count,
            "clock_mhz": megahertz("clock_rate"),
            "memory_clock_mhz": megahertz("memory_clock_rate"),
            "memory_bus_bits": getattr(card, "memory_bus_width", None),
            "memory_bytes": card.total_memory,
            "l2_bytes": getattr(card, "L2_cache_size", None),
            "shared_memory_per_sm_bytes": getattr(card, "shared_memory_per_multiprocessor", None),
            "registers_per_sm": getattr(card, "regs_per_multiprocessor", None),
            "max_threads_per_sm": getattr(card, "max_threads_per_multi_processor", None),
            "gpu_count": _cuda.device_count(),
            "cuda_version": torch.version.cuda or f"rocm-{torch.version.hip}",
            **versions,
        }

    def warm_up(self) -> None:
        """Loads the BLAS library and Triton, which from a cold disk would look like a hung case."""
        if self.is_gpu:
            square = self.random(256, 256)
            self.time_us(lambda: square @ square, 1)

    def random(self, *shape: int) -> torch.Tensor:
        return torch.randn(shape, dtype=self.dtype, device=self.device)

    def without_memory(self) -> "Machine":
        """The same, with arrays that have only a shape."""
        other = copy.copy(self)
        other.device = torch.device("meta")
        return other

    def is_usable(self) -> bool:
        """False once a kernel has faulted, which spoils the process for good."""
        try:
            self.now_s()
        except RuntimeError:
            return False
        return True

    @contextmanager
    def measuring(self) -> Iterator[None]:
        """Surrounds one case. Attention fails rather than quietly take another backend."""
        # An earlier case's exception and its frames form a cycle, which keeps their arrays.
        gc.collect()
        if self.is_gpu:
            _cuda.empty_cache()
            _cuda.reset_peak_memory_stats()
        try:
            with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
                yield
        except _cuda.OutOfMemoryError as error:
            raise UnsupportedError("it does not fit in the GPU's memory") from error

    def now_s(self) -> float:
        """The host's clock, once the device has caught up."""
        if self.is_gpu:
            _cuda.synchronize()
        return time.perf_counter()

    def peak_memory_gib(self) -> float | None:
        return _cuda.max_memory_allocated() / 2**30 if self.is_gpu else None

    def needed_memory_gib(self, work: Work) -> float | None:
        """The smallest GPU on which `work`, which has just run, would not run out of memory.

        PyTorch's allocator gives back its cache before it fails, so what it reserved on this GPU
        is too much. Its limit is found by bisection, and what lies outside it is added.
        """
        if not self.is_gpu:
            return None
        free, total = _cuda.mem_get_info()
        outside = total - free - _cuda.memory_reserved()
        fails, runs = _cuda.max_memory_allocated(), _cuda.max_memory_reserved()
        try:
            while runs - fails > _MEMORY_RESOLUTION * runs:
                limit = (fails + runs) // 2
                gc.collect()
                _cuda.empty_cache()
                _cuda.set_per_process_memory_fraction(limit / total)
                try:
                    work()
                    runs = limit
                except _cuda.OutOfMemoryError:
                    fails = limit
        finally:
            _cuda.set_per_process_memory_fraction(1.0)
        return float(runs + outside) / 2**30

    def as_graph(self, work: Work) -> Work:
        graph = _cuda.CUDAGraph()
        with _cuda.graph(graph, stream=_cuda.current_stream()):
            work()
        replay: Work = graph.replay
        return replay

    def time_us(self, work: Work, samples: int, *, cold: bool = False) -> Samples:
        """Times each of some runs of `work`, after two to warm up."""
        if not self.is_gpu:
            return Samples([_host_time_us(work) for _ in range(2 + samples)][2:])
        eviction = self.random(_EVICTION_BYTES // 2) if cold else None
        stamps = self._stamp_launches[: 2 * samples if cold else 2]
        unused = iter(stamps)

        def stamp() -> None:
            if stamps:
                next(unused).run()

        _cuda._sleep(_HEAD_START_CYCLES)
        work()
        work()
        intervals = []
        for sample in range(samples):
            start, end = _cuda.Event(enable_timing=True), _cuda.Event(enable_timing=True)
            if eviction is not None:
                eviction.sum()  # reading leaves no dirty lines for `work` to write back
            if cold or sample == 0:
                stamp()
            start.record()
            work()
            end.record()
            if cold or sample == samples - 1:
                stamp()
            intervals.append((start, end))
        _cuda.synchronize()
        return Samples(
            [1000 * start.elapsed_time(end) for start, end in intervals],
            stamped_clock_mhz([launch.arguments[0].tolist() for launch in stamps]),
        )

    def power_w(self) -> float | None:
        reading = self._read_sensor("power_draw")
        # NVML counts milliwatts. Under ROCm, some releases pass on watts.
        return reading / 1000 if reading is not None and reading > 5000 else reading

    def mean_power_w(self, work: Work) -> float | None:
        """Runs `work`. The mean is over its second half, since the sensor lags."""
        readings: list[float] = []
        done = threading.Event()

        def poll() -> None:
            while not done.wait(0.1) and (watts := self.power_w()) is not None:
                readings.append(watts)

        poller = threading.Thread(target=poll)
        poller.start()
        try:
            work()
        finally:
            done.set()
            poller.join()
        return statistics.fmean(readings[len(readings) // 2 :]) if readings else None

    @cached_property
    def _stamp_launches(self) -> list[Any]:
        """Empty without Triton and an NVIDIA GPU. Times are worth having without their clock."""
        if not torch.version.cuda:
            return []
        sms = _cuda.get_device_properties(self.device).multi_processor_count
        stamps = torch.zeros((2 * MOST_SAMPLES, sms, 4), dtype=torch.int64, device=self.device)
        try:
            from rooftile_collect.triton_kernels.stamp import stamp

            stamp(stamps[0]).run()  # compiles it
        except Exception as error:  # Triton is missing, or the C compiler that it needs
            print(f"Going on without the clock, which needs Triton: {error}", file=sys.stderr)
            return []
        return [stamp(one) for one in stamps]

    def _read_sensor(self, name: str) -> float | None:
        if not self.is_gpu:
            return None
        try:
            return float(getattr(_cuda, name)(self.device))
        except Exception:  # pynvml and amdsmi are optional, and each has its own exceptions
            return None


def _triton_version() -> str | None:
    """Its package has other names in some builds of PyTorch, so the module is asked."""
    try:
        return str(importlib.import_module("triton").__version__)
    except ImportError:
        return None


def _host_time_us(work: Work) -> float:
    start = time.perf_counter()
    work()
    return 1e6 * (time.perf_counter() - start)
