"""What NVIDIA's tools say of a cubin, so that the simulator needs none of them."""

import contextlib
import hashlib
import importlib.util
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

ADVICE = "nvdisasm or cuobjdump cannot read its cubin; `pip install triton` brings both"
_PATIENCE_S = 30


def _tools(name: str) -> list[str]:
    """The toolkit's and Triton's, because either may be too old for the other's cubins."""
    folders: list[Path | None] = [None, Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")]
    if (triton := importlib.util.find_spec("triton")) and triton.origin:
        folders.append(Path(triton.origin).parent / "backends" / "nvidia" / "bin")
    return list(dict.fromkeys(filter(None, (shutil.which(name, path=one) for one in folders))))


def _output(name: str, *arguments: str | Path) -> str:
    for tool in _tools(name):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            command = [tool, *arguments]
            return subprocess.run(
                command, capture_output=True, text=True, check=True, timeout=_PATIENCE_S
            ).stdout
    return ""


def machine_code_of(cubin: Path) -> dict[str, Any]:
    """Two fields of a SavedCode, or none without the tools. They are cached beside the cubin."""
    cache = cubin.with_suffix(f".{hashlib.sha256(cubin.read_bytes()).hexdigest()[:16]}.json")
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(cache.read_text(encoding="utf-8")))
    usage = _output("cuobjdump", "-res-usage", cubin)
    listing = _output("nvdisasm", "-c", "-gp", cubin) if usage else ""
    if not listing:
        return {}
    found = {
        "machine_code": re.sub(" +", " ", listing),
        "entries": [
            {"name": name, "registers": int(registers), "stack_bytes": int(stack)}
            for name, registers, stack in re.findall(
                r"Function (\S+):\s+REG:(\d+) STACK:(\d+)", usage
            )
        ],
    }
    with contextlib.suppress(OSError):
        cache.write_text(json.dumps(found), encoding="utf-8")
    return found
