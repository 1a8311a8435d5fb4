"""The file of twins: the code that each row ran, and its launches.

base/schema/twins.proto has the format. Each line is packed by itself, so the file only grows.
"""

import gzip
import hashlib
import json
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict

from rooftile_collect.machine_code import ADVICE, machine_code_of

FILE = "twins.jsonl.gz"
_OPENING = b'{"name":"'
_PIECE_BYTES = 2**16


class Module(TypedDict):
    """Code that stays in its compiler's files until it is saved, since many rows share it."""

    name: str
    target: str
    assembly_file: str
    binary_file: str  # a cubin, or empty


class Twin(TypedDict):
    name: str
    content: dict[str, Any]  # a SavedTwin
    modules: list[Module]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def without_folders(assembly: str) -> str:
    """Results are shared, and the folders of the sources name the user and the machine.

    Machine code refers to the assembly by line, and debugging records to each other by offset, so
    a folder that is spelled in bytes is overwritten with as many dots.
    """
    for pattern, neutral in (
        (r'(?m)^(\s*\.file\s+\d+\s+)"[^"\n]*"\s+"', r'\1"." "'),
        (r'(?m)^(\s*\.file\s+\d+\s+(?:"\." )?")[^"\n]*/', r"\1"),
        (r'(?m)^(\s*\.asciz\s+")/[^"\n]*', r"\1."),
    ):
        assembly = re.sub(pattern, neutral, assembly)
    return re.sub(
        r"(?m)^\.b8 47 +// DW_AT_comp_dir\n(?:\.b8 [1-9]\d*\n)*",
        lambda folder: re.sub(r"(?m)^\.b8 \d+", ".b8 46", folder[0]),
        assembly,
    )


def _whole_records(packed: bytes) -> tuple[set[str], int]:
    """The names of the records that are complete, and where the last of them ends."""
    names, end = set(), 0
    while end < len(packed):
        unpacker, line, read = zlib.decompressobj(wbits=zlib.MAX_WBITS + 16), b"", end
        while not unpacker.eof and read < len(packed):
            line += unpacker.decompress(packed[read : read + _PIECE_BYTES])
            read = min(read + _PIECE_BYTES, len(packed))
        if not unpacker.eof:
            break
        names.add(line.removeprefix(_OPENING).partition(b'"')[0].decode(errors="replace"))
        end = read - len(unpacker.unused_data)
    return names, end


class TwinFile:
    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        """Drops the piece of a record that a killed call left, which no row names yet."""
        self._path = folder / FILE
        self._say = say
        packed = self._path.read_bytes() if self._path.exists() else b""
        try:
            self._names, end = _whole_records(packed)
        except zlib.error as error:
            raise OSError(f"{self._path} is damaged; give --out a new folder") from error
        if end < len(packed):
            with self._path.open("r+b") as file:
                file.truncate(end)

    def add(self, twin: Twin) -> None:
        for module in twin["modules"]:
            if module["name"] not in self._names:
                self._append(module["name"], {"code": self._code_of(module)})
        if twin["name"] not in self._names:
            self._append(twin["name"], {"twin": twin["content"]})

    def _code_of(self, module: Module) -> dict[str, Any]:
        assembly = Path(module["assembly_file"])
        text = without_folders(assembly.read_text(encoding="utf-8"))
        code = {"target": module["target"], "assembly": text}
        if not module["binary_file"]:
            return code
        if not (machine_code := machine_code_of(Path(module["binary_file"]))):
            self._say(f"Validating {assembly.name} will need ptxas and nvdisasm: {ADVICE}")
        return code | machine_code

    def _append(self, name: str, content: dict[str, Any]) -> None:
        line = json.dumps({"name": name, "version": 1} | content, separators=(",", ":")) + "\n"
        with self._path.open("ab") as file:
            file.write(gzip.compress(line.encode(), compresslevel=6, mtime=0))
        self._names.add(name)
