"""The twin of launches of Triton kernels, from what Triton compiles for those very launches."""

import json
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from torch import Tensor
from triton.runtime.cache import get_cache_manager

from rooftile_collect.triton_kernels.launch import Launch, assembly_of
from rooftile_collect.twins import Module, Twin, digest

_PACKING = {"i1": "?", "u1": "?", "i32": "i", "i64": "q", "u32": "I", "u64": "Q", "fp32": "f"}


def module_of(compiled: Any) -> Module:
    """Its files are those in Triton's cache."""
    assembly, cache = assembly_of(compiled), get_cache_manager(compiled.hash)
    target = compiled.metadata.target
    is_nvidia = target.backend == "cuda"
    return {
        "name": digest(assembly),
        "target": assembly.partition("\n.target ")[2].split()[0].strip(",")
        if is_nvidia
        else target.arch,
        "assembly_file": cache.get_file(f"{compiled.name}.{'ptx' if is_nvidia else 'amdgcn'}"),
        "binary_file": cache.get_file(f"{compiled.name}.cubin") if is_nvidia else "",
    }


def _passed(launch: Launch, compiled: Any) -> Iterator[tuple[str, str, Any]]:
    """The name, type and value of each argument that Triton did not compile in, as it does a 1."""
    signature, constants = compiled.src.signature, compiled.src.constants
    for index, (name, value) in enumerate(
        zip(launch.kernel.arg_names, launch.arguments, strict=False)
    ):
        # Releases of Triton key these by position, by name or by path.
        if not any(key in constants for key in (index, name, (index,))):
            yield name, signature.get(name) or signature[index], value


class _Arrays:
    """The tensors of all the launches, each once."""

    def __init__(self) -> None:
        self.saved: list[dict[str, Any]] = []
        self._indices: dict[int, int] = {}

    def index_of(self, name: str, tensor: Tensor) -> int:
        if id(tensor) not in self._indices:
            self._indices[id(tensor)] = len(self.saved)
            is_taken = any(array["name"] == name for array in self.saved)
            self.saved.append(
                {
                    "name": f"{name} {len(self.saved)}" if is_taken else name,
                    "bytes": tensor.numel() * tensor.element_size(),
                    "element_bytes": tensor.element_size(),
                    "values": [] if tensor.is_floating_point() else tensor.flatten().tolist(),
                }
            )
        return self._indices[id(tensor)]


def _parameter(name: str, kind: str, value: Any, arrays: _Arrays) -> dict[str, Any]:
    if not isinstance(value, Tensor):
        return {"hex": struct.pack(f"<{_PACKING[kind]}", value).hex()}
    pointer = {"offset": 0, "array": arrays.index_of(name, value)}
    return {"hex": bytes(8).hex(), "pointers": [pointer]}


def twin_of(op: str, launches: Sequence[Launch], main: int) -> Twin:
    arrays, saved, modules = _Arrays(), [], []
    for launch in launches:
        compiled = launch.compile()
        metadata = compiled.metadata
        modules.append(module_of(compiled))
        saved.append(
            {
                "code": modules[-1]["name"],
                "entry": compiled.name,
                "kernel": compiled.name.lstrip("_"),
                "grid": list(launch.grid),
                "block": [metadata.num_warps * metadata.target.warp_size],
                "shared_bytes": metadata.shared,
                "parameters": [_parameter(*one, arrays) for one in _passed(launch, compiled)],
            }
        )
    content = {"arrays": arrays.saved, "launches": saved, "main": main}
    return {"name": f"{op}-{digest(json.dumps(content))}", "content": content, "modules": modules}
