"""Compiles a Triton kernel for a GPU that is not there.

The package calls it on function objects. The executable has a copy, which it runs on a user's file
as `python3 _triton.py QUESTION ANSWER`, so it imports nothing of the package. An answer is the JSON
of a Compilation, in base/schema/compilation.proto.
"""

from __future__ import annotations

import ast
import contextlib
import copy
import functools
import gc
import hashlib
import importlib
import importlib.util
import json
import linecache
import math
import os
import re
import site
import subprocess
import sys
import sysconfig
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from shutil import which
from types import ModuleType, SimpleNamespace
from typing import Any

Json = dict[str, Any]

OLDEST_TRITON = (3, 6)
# Triton's names of element types, with their sizes and PyTorch's names.
ELEMENT_TYPES = {
    "fp64": (8, "float64"),
    "fp32": (4, "float32"),
    "fp16": (2, "float16"),
    "bf16": (2, "bfloat16"),
    "fp8e4nv": (1, "float8_e4m3fn"),
    "fp8e5": (1, "float8_e5m2"),
    "fp8e4b8": (1, "float8_e4m3fnuz"),
    "fp8e5b16": (1, "float8_e5m2fnuz"),
    "fp8e4b15": (1, "float8e4b15"),
    **{f"i{8 * size}": (size, f"int{8 * size}") for size in (1, 2, 4, 8)},
    **{f"u{8 * size}": (size, f"uint{8 * size}") for size in (1, 2, 4, 8)},
    "u1": (1, "bool"),
}


class RefusalError(Exception):
    """Input that the user must change. Its text starts with the place."""


def import_triton() -> Any:
    try:
        import triton
    except ImportError as error:
        raise RefusalError(
            f"--code: needs Triton, which {sys.executable} cannot import ({error}). Run: "
            "python3 -m pip install triton"
        ) from error
    if tuple(map(int, re.findall(r"\d+", triton.__version__)[:2])) < OLDEST_TRITON:
        raise RefusalError(
            f"--code: needs Triton {'.'.join(map(str, OLDEST_TRITON))} or later, but "
            f"{sys.executable} has {triton.__version__}. Run: python3 -m pip install -U triton"
        )
    return triton


class Tensor:
    """Stands in for a tensor: its type, its layout, and the alignment of its address."""

    def __init__(
        self, element: str, shape: Sequence[int], strides: Sequence[int], offset: int = 0
    ) -> None:
        self.element, self.offset = element, offset
        self.shape, self.strides = tuple(shape), tuple(strides)
        self.ndim = len(self.shape)
        self.storage_bytes = (offset + self.span()) * self.element_size()

    @property
    def dtype(self) -> Any:
        """PyTorch's, where the user's code has imported that and so may compare with it."""
        if dtype := getattr(sys.modules.get("torch"), ELEMENT_TYPES[self.element][1], None):
            return dtype
        return import_triton().language.str_to_ty(self.element, None)

    def span(self) -> int:
        """The elements from its first to its last."""
        steps = ((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return 1 + sum(steps) if self.numel() else 0

    def element_size(self) -> int:
        return ELEMENT_TYPES[self.element][0]

    def data_ptr(self) -> int:
        return self.offset * self.element_size()

    def ptr_range(self) -> int:
        return self.storage_bytes

    def numel(self) -> int:
        return math.prod(self.shape)

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def stride(self, dim: int | None = None) -> Any:
        return self.strides if dim is None else self.strides[dim]

    def is_contiguous(self) -> bool:
        layout = enumerate(zip(self.shape, self.strides, strict=True))
        return all(n == 1 or step == math.prod(self.shape[i + 1 :]) for i, (n, step) in layout)

    # A configuration's pre_hook often clears the result.
    def zero_(self) -> Tensor:
        return self


def array_of(argument: Json) -> Any:
    """A tensor or a descriptor, from what the parser of --arg made of it."""
    tensor = Tensor(argument["type"], argument["shape"], argument["strides"], argument["offset"])
    if not argument["block"]:
        return tensor
    from triton.tools.tensor_descriptor import TensorDescriptor

    return TensorDescriptor(tensor, argument["shape"], argument["strides"], argument["block"])


class Watched(dict[str, Any]):
    """A dict that notes which of its values are read, since a compilation depends on those."""

    def __init__(self, values: Mapping[str, Any], read: set[str], prefix: str = "") -> None:
        super().__init__(values)
        self.read, self.prefix = read, prefix

    def __getitem__(self, key: str) -> Any:
        self.read.add(f"{self.prefix}{key}")
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    # With its own __iter__, copies and ** go through __getitem__ too.
    def __iter__(self) -> Iterator[str]:
        return super().__iter__()

    def items(self) -> Any:
        return {key: self[key] for key in self}.items()

    def values(self) -> Any:
        return [self[key] for key in self]


class AbsentGpu:
    """Stands in for Triton's driver."""

    def __init__(self, target: str, properties: Mapping[str, int]) -> None:
        from triton.backends.compiler import GPUTarget

        self.name = target
        self.read: set[str] = set()
        if target.startswith("gfx"):
            self.target = GPUTarget("hip", target, 64 if target.startswith("gfx9") else 32)
        else:
            self.target = GPUTarget("cuda", int(target[3:].rstrip("af")), 32)
        watched = Watched(properties, self.read, "device.")
        self.utils = SimpleNamespace(get_device_properties=lambda device: watched)

    def get_current_target(self) -> Any:
        return self.target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("meta")

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        triton = import_triton()
        with contextlib.ExitStack() as stack:
            # set_active has no inverse that works without a GPU.
            stack.enter_context(_replaced(triton.runtime.driver, "_active", self))
            if self.target.backend == "hip":
                # Triton 3.6 imports PyTorch for this question, even when it does not need it.
                backend = type(triton.compiler.make_backend(self.target))
                near = staticmethod(lambda tensor: tensor.ptr_range() < 2**31)
                stack.enter_context(_replaced(backend, "is_within_2gb", near))
            yield


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = vars(owner)[name]
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def layers_of(kernel: Any) -> list[Any]:
    """The wrappers of autotune and heuristics, outermost first, and last the jit function."""
    jit = import_triton().runtime.JITFunction
    layers = [kernel]
    while not isinstance(layers[-1], jit):
        if not hasattr(layers[-1], "fn"):
            raise RefusalError(
                f"{kernel!r} is no @triton.jit function. If TRITON_INTERPRET is set, unset it"
            )
        layers.append(layers[-1].fn)
    return layers


def configs_of(kernel: Any) -> list[Any]:
    return next((list(each.configs) for each in layers_of(kernel) if hasattr(each, "configs")), [])


def choose_config(kernel: Any, given: Json, warnings: list[str]) -> Any:
    """The first of a tuned kernel's configurations that agrees with what was given."""
    configs = configs_of(kernel)
    settings = [config.all_kwargs() for config in configs]
    fitting = [
        index
        for index, each in enumerate(settings)
        if all(given.get(name, value) == value for name, value in each.items())
    ] or list(range(len(configs)))
    if not fitting:
        return None
    chosen = {name: value for name, value in settings[fitting[0]].items() if name not in given}
    if any(not chosen.items() <= settings[index].items() for index in fitting):
        listed = ", ".join(f"{name}={value}" for name, value in chosen.items())
        warnings.append(
            f"this is the first of {len(fitting)} configurations, with {listed}. Choose another "
            "with --arg, --warps and --stages, or rank them all with rooftile.autotune"
        )
    return configs[fitting[0]]


def is_descriptor(value: Any) -> bool:
    return hasattr(value, "block_shape") and hasattr(value, "base")


def leaves_of(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """An argument, or the items of a tuple as NAME[INDEX]."""
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from leaves_of(f"{name}[{index}]", item)
    else:
        yield name, value


def _through_wrappers(kernel: Any, given: Json, config: Any, read: set[str]) -> Json:
    """The keywords that reach the jit function. Those that the user gave stay as they are."""
    values = {key: copy.copy(item) if is_descriptor(item) else item for key, item in given.items()}
    layers = layers_of(kernel)
    if config is not None and not configs_of(kernel):
        layers.insert(0, SimpleNamespace(configs=[config]))
    for layer in layers[:-1]:
        if hasattr(layer, "configs"):
            values = config.all_kwargs() | values
            if config.pre_hook is not None:
                config.pre_hook(Watched(values, read))
        elif isinstance(heuristics := getattr(layer, "values", None), Mapping):
            for name, heuristic in heuristics.items():
                if name not in given:
                    values[name] = heuristic(Watched(values, read))
    return values


def _check_names(function: Any, values: Json, options: Sequence[str]) -> None:
    names = [parameter.name for parameter in function.params]
    for name in values:
        if name not in names and name not in options:
            raise RefusalError(
                f"--arg: {function.__name__} has no argument {name!r}. It takes "
                f"{', '.join(names)}, and Triton's options such as num_ctas"
            )
    missing = [p.name for p in function.params if p.name not in values and not p.has_default]
    if missing:
        raise RefusalError(f"--arg: {function.__name__} needs {', '.join(missing)}")


class Slots:
    """The entry's parameters, in the order in which Triton's launcher passes them."""

    def __init__(self, metadata: Any) -> None:
        self.all: list[Json] = []
        self.constants: list[str] = []
        self._tensor_maps = list(getattr(metadata, "tensordesc_meta", None) or [])

    def add(self, name: str, kind: str, size: int, **more: Any) -> None:
        self.all.append({"name": name, "kind": kind, "size": size, "parameter": len(self.all)})
        self.all[-1] |= more

    def add_argument(self, name: str, signature: Any, value: Any, is_given: bool) -> None:
        if isinstance(signature, tuple):
            for index, (part, item) in enumerate(zip(signature, value, strict=True)):
                self.add_argument(f"{name}[{index}]", part, item, is_given)
        elif signature == "constexpr":
            self.constants += [leaf for leaf, _ in leaves_of(name, value)]
        elif signature.startswith("tensordesc"):
            self._add_descriptor(name, value)
        elif signature.startswith("*"):
            self.add(name, "POINTER", 8)
        else:
            kind = {"f": "FLOAT", "b": "BFLOAT"}.get(signature[0], "INTEGER")
            size = max(1, int(re.sub(r"\D", "", signature)) // 8)
            self.add(name, kind, size, **({} if is_given else {"value": str(value)}))

    def _add_descriptor(self, name: str, descriptor: Any) -> None:
        def add_layout(extent_size: int) -> None:
            for kind, size in ("EXTENT", extent_size), ("STRIDE", 8):
                for dimension in range(len(descriptor.shape)):
                    self.add(name, kind, size, dimension=dimension)

        if self._tensor_maps:
            self.add(name, "TENSOR_MAP", 128, box=list(self._tensor_maps.pop(0)["block_size"]))
        else:
            self.add(name, "POINTER", 8)
            add_layout(8)
            self.add(name, "INTEGER", 1, value=str(descriptor.padding == "nan"))
            if hasattr(descriptor, "round_f32_to_tf32"):
                self.add(name, "INTEGER", 1, value=str(descriptor.round_f32_to_tf32))
        add_layout(4)


def _machine_code(compiled: Any) -> Json:
    """What NVIDIA's tools say of the cubin. It is kept beside that in Triton's cache."""
    triton = import_triton()
    cache, name = triton.runtime.cache.get_cache_manager(compiled.hash), "rooftile.json"
    if (stored := cache.get_file(name)) is not None:
        return dict(json.loads(Path(stored).read_text(encoding="utf-8")))
    with tempfile.TemporaryDirectory(prefix="rooftile-") as folder:
        cubin = Path(folder, "kernel.cubin")
        cubin.write_bytes(compiled.asm["cubin"])

        def output(tool: str, *flags: str) -> str:
            # The wheel's own may be too old for the newest target that it compiles for.
            for program in filter(None, [getattr(triton.knobs.nvidia, tool).path, which(tool)]):
                done = subprocess.run([program, *flags, cubin], capture_output=True, text=True)
                if done.returncode == 0:
                    return done.stdout
            return ""

        found: Json = {"machine_code": output("nvdisasm", "-c", "-gp")}
        usage = output("cuobjdump", "-res-usage")
    if match := re.search(r"REG:(\d+) STACK:(\d+)", usage):
        found |= {"registers": int(match[1]), "stack": int(match[2])}
    if found["machine_code"]:
        cache.put(json.dumps(found), name, binary=False)
    return found


def _assembly(compiled: Any) -> str:
    """Triton 3.9 counts the lines of inline assembly as lines of the source, which would give a
    load's time to the statement after it. Those marks become blank lines, as the machine code
    refers to the PTX by line."""
    if "amdgcn" in compiled.asm:
        return str(compiled.asm["amdgcn"])
    return re.sub(
        r"(?s)// begin inline asm.*?// end inline asm",
        lambda block: re.sub(r"(?m)^[ \t]*\.loc\b.*$", "", block[0]),
        compiled.asm["ptx"],
    )


def compile_kernel(kernel: Any, given: Json, config: Any, gpu: AbsentGpu) -> tuple[Json, Json]:
    """The answer, and the arguments as a grid's function is given them. `gpu` must be active."""
    function = layers_of(kernel)[-1]
    exact: set[str] = set()
    values = _through_wrappers(kernel, given, config, exact)
    *_, target, backend, binder = function.create_binder()
    option_names = list(vars(backend.parse_options({})))
    _check_names(function, values, option_names)
    values.setdefault("debug", bool(function.debug))
    bound, specialization, rest = binder(**values)
    options, signature, constants, attributes = function._pack_args(
        backend, values, bound, specialization, rest
    )
    source = function.ASTSource(function, signature, constants, attributes)
    # Triton's key leaves out the file, whose name the lines of the assembly refer to.
    key = source.hash() + function.fn.__code__.co_filename
    source.hash = lambda: hashlib.sha256(key.encode(errors="replace")).hexdigest()
    compiled = function.compile(source, target=target, options=vars(options))

    metadata = compiled.metadata
    slots = Slots(metadata)
    for name, value in bound.items():
        slots.add_argument(name, signature[name], value, name in given)
    if getattr(metadata, "global_scratch_size", 0) > 0:
        slots.add("scratch memory", "SCRATCH", 8)
    declared = [p.name for p in function.params if p.is_constexpr] + option_names
    entry = {"symbol": metadata.name, "name": function.__name__, "slots": slots.all}
    answer = {
        "target": gpu.name,
        "assembly": _assembly(compiled),
        "entries": [entry | {"constants": slots.constants + option_names}],
        "threads": metadata.num_warps * target.warp_size,
        "cluster": metadata.num_ctas,
        "shared": metadata.shared,
        "scratch": getattr(metadata, "global_scratch_size", 0),
        "warps": options.num_warps,
        "stages": options.num_stages,
        "exact": sorted(exact.union(declared)),
    }
    return answer | (_machine_code(compiled) if target.backend == "cuda" else {}), bound


@functools.cache
def _library_folders() -> tuple[str, ...]:
    roots = {*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")}
    return tuple(root + os.sep for root in roots)


def is_library(file: str) -> bool:
    return file == __file__ or file.startswith(_library_folders())


def _place_in_kernel(error: Any) -> tuple[str, int] | None:
    """A CompilationError has only the text of the function, and a line in that."""
    source, line = getattr(error, "src", None), getattr(getattr(error, "node", None), "lineno", 0)
    if not source or not line:
        return None
    jit = import_triton().runtime.jit.JITCallable
    for function in gc.get_objects():
        if issubclass(type(function), jit) and function.src == source:
            decorators = len(function.raw_src) - len(source.splitlines())
            start = function.fn.__code__.co_firstlineno + decorators
            return function.fn.__code__.co_filename, start + line - 1
    return None


def describe_error(error: BaseException, file: str) -> str:
    """FILE:LINE: cause, at the innermost line of the user's that led to it, and that line."""
    if isinstance(error, RefusalError):
        return str(error)
    places: list[tuple[str, int]] = []
    while True:
        frames = traceback.extract_tb(error.__traceback__)
        places += [(frame.filename, frame.lineno or 0) for frame in frames]
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno or 0))
        if place := _place_in_kernel(error):
            places.append(place)
        if error.__cause__ is None:
            break
        error = error.__cause__
    cause = getattr(error, "error_message", None) or getattr(error, "msg", None)
    if not cause:
        cause = (
            type(error).__name__ if hasattr(error, "src") else f"{type(error).__name__}: {error}"
        )
    package = str(Path(__file__).parent) + os.sep
    own = [
        (path, line)
        for path, line in places
        if not is_library(path) and not path.startswith(package) and linecache.getline(path, line)
    ]
    if not own:
        return f"{file}: {cause}"
    path, line = own[-1]
    shown = file if Path(path) == Path(file).absolute() else path
    return f"{shown}:{line}: {cause}\n    {linecache.getline(path, line).strip()}"


# From here on, only the executable's use of this file.


def _import_file(path: Path) -> ModuleType:
    """As a member of its package if it is in one, so that relative imports work."""
    root, name = path.parent, path.stem
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, name = root.parent, f"{root.name}.{name}"
    sys.path[:1] = dict.fromkeys([str(root), str(path.parent)])
    sys.argv = [str(path)]
    if root != path.parent:
        return importlib.import_module(name)
    name = name if name not in sys.modules else f"{name}_kernels"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _choose_entry(module: ModuleType, wanted: str, file: str) -> Any:
    interface = import_triton().runtime.KernelInterface
    kernels = {name: each for name, each in vars(module).items() if isinstance(each, interface)}
    if not kernels:
        raise RefusalError(f"{file}: has no @triton.jit function at its top level")
    if wanted in kernels:
        return kernels[wanted]
    layers = {name: layers_of(kernel) for name, kernel in kernels.items()}
    nodes = {name: list(ast.walk(each[-1].parse())) for name, each in layers.items()}
    used = {node.id for each in nodes.values() for node in each if isinstance(node, ast.Name)}
    wrapped = [layer for each in layers.values() for layer in each[1:]]
    tests: list[Callable[[str], bool]] = [
        lambda name: layers[name][-1].fn.__module__ == module.__name__ or len(layers[name]) > 1,
        lambda name: name not in used,
        lambda name: not any(isinstance(n, ast.Return) and n.value for n in nodes[name]),
        lambda name: not any(kernels[name] is layer for layer in wrapped),
    ]
    names = list(kernels)
    for is_candidate in tests:
        names = list(filter(is_candidate, names)) or names
    if wanted:
        raise RefusalError(f"--entry: {file} has no {wanted!r}. Choose from: {', '.join(names)}")
    if len({id(kernels[name]) for name in names}) > 1:
        raise RefusalError(f"--entry: must choose among the kernels of {file}: {', '.join(names)}")
    return kernels[names[0]]


def _word_value(word: str, module: ModuleType) -> Any:
    """None, a truth value, a quoted string, tl.NAME or fn.NAME. Any other word is a string."""
    scope, _, name = word.partition(".")
    if name and scope in ("tl", "fn"):
        return getattr(import_triton().language if scope == "tl" else module, name)
    if word in ("None", "True", "False") or word[0] in "'\"":
        return ast.literal_eval(word)
    return word


def _value_of(argument: Json, module: ModuleType) -> Any:
    if "integer" in argument:
        return int(argument["integer"])
    if "real" in argument:
        return float(argument["real"])
    if "word" in argument:
        return _word_value(argument["word"], module)
    return array_of(argument)


def _with_tuples(values: Json) -> Json:
    """Gathers NAME[0], NAME[1] and so on into tuples, the deepest first."""
    while items := [name for name in values if re.search(r".\[\d+\]$", name)]:
        stem = max(items, key=lambda name: name.count("[")).rpartition("[")[0]
        count = sum(name.rpartition("[")[0] == stem for name in items)
        names = [f"{stem}[{index}]" for index in range(count)]
        if stem in values or not all(name in values for name in names):
            raise RefusalError(f"--arg {stem}: a tuple is given as {', '.join(names)}")
        values[stem] = tuple(values.pop(name) for name in names)
    return values


def _given_by(question: Json, module: ModuleType) -> Json:
    given = {}
    for name, argument in question["arguments"].items():
        try:
            given[name] = _value_of(argument, module)
        except (AssertionError, AttributeError, SyntaxError, ValueError) as error:
            raise RefusalError(f"--arg {name}: {error}") from error
    for option, flag in ("num_warps", "--warps"), ("num_stages", "--stages"):
        if question[option] and given.setdefault(option, question[option]) != question[option]:
            raise RefusalError(f"--arg {option}: differs from {flag}; keep one")
    return _with_tuples(given)


class _Inputs:
    """The files that this process has read: its modules, and what the user's code opened."""

    def __init__(self) -> None:
        self._opened: set[str] = set()
        self._is_watching = False
        sys.addaudithook(self._note)

    def _note(self, event: str, details: tuple[Any, ...]) -> None:
        is_read = event == "open" and details[2] & os.O_ACCMODE == os.O_RDONLY
        if self._is_watching and is_read and isinstance(details[0], (str, os.PathLike)):
            self._opened.add(os.path.abspath(details[0]))  # noqa: PTH100

    @contextlib.contextmanager
    def watch(self) -> Iterator[None]:
        self._is_watching = True
        try:
            yield
        finally:
            self._is_watching = False

    def files(self) -> list[str]:
        modules = [each for each in list(sys.modules.values()) if isinstance(each, ModuleType)]
        found = {vars(each).get("__file__") for each in modules} | {sys.executable}
        found |= {file for file in self._opened if not file.endswith(".pyc")}
        found.discard(__file__)
        return sorted(
            file
            for file in found
            if isinstance(file, str)
            and not file.startswith(("/proc/", "/sys/", "/dev/"))
            and Path(file).is_file()
        )


def _use_own_cache(question: Json, files: list[str]) -> None:
    """Triton's key overlooks some of the globals that a kernel reads, so each state of the inputs
    gets a cache of its own. That covers Triton's own files too, which it is slow to hash."""
    triton = import_triton()
    state = hashlib.sha256(question["surroundings"].encode())
    for file in files:
        status = Path(file).stat()
        state.update(f"{file} {status.st_size} {status.st_ctime_ns}".encode(errors="replace"))
        if not is_library(file) and status.st_size < 2**24:
            state.update(Path(file).read_bytes())
    triton.knobs.cache.dir = str(Path(question["cache"], "compiled-" + state.hexdigest()[:32]))
    triton.runtime.cache.triton_key = lambda: triton.__version__


class _NoTorch:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "torch":
            raise ModuleNotFoundError(name)


def _spare_torch() -> None:
    """Triton 3.6's specialiser imports PyTorch on its first call if it can, which takes seconds."""
    sys.meta_path.insert(0, _NoTorch())
    try:
        import_triton().runtime.jit.mangle_type(0)
    finally:
        del sys.meta_path[0]


def _answer(question: Json) -> Json:
    # Either would leave nothing to read, or no lines to give the time to.
    for name in "TRITON_INTERPRET", "TRITON_DISABLE_LINE_INFO":
        os.environ.pop(name, None)
    import_triton()
    inputs = _Inputs()
    gpu = AbsentGpu(**question["gpu"])
    warnings: list[str] = []
    with gpu.active():
        with inputs.watch():
            module = _import_file(Path(question["file"]).absolute())
        kernel = _choose_entry(module, question["entry"], question["file"])
        given = _given_by(question, module)
        _spare_torch()
        _use_own_cache(question, inputs.files())
        answer, _ = compile_kernel(kernel, given, choose_config(kernel, given, warnings), gpu)
    return answer | {
        "exact": [*answer["exact"], *gpu.read],
        "dependencies": [
            {"path": file, "is_library": is_library(file) or file == sys.executable}
            for file in inputs.files()
        ],
        "warnings": warnings,
    }


def _diagnostics() -> str:
    """The errors that Triton's passes printed, which its exception leaves out."""
    printed = Path("/proc/self/fd/2")
    lines = printed.read_text(errors="replace").splitlines() if printed.is_file() else []
    return "".join(f"\n{line[:400]}" for line in [each for each in lines if "error:" in each][:3])


def main(question_file: str, answer_file: str) -> None:
    question = json.loads(Path(question_file).read_text(encoding="utf-8"))
    folder = Path.cwd()
    try:
        answer = _answer(question)
    except (Exception, SystemExit) as error:
        os.chdir(folder)
        answer = {"error": describe_error(error, question["file"]) + _diagnostics()}
    Path(answer_file).write_text(json.dumps(answer), encoding="utf-8")
    # Threads that the user's file started must not keep the process alive.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
