"""Keep the modules that a launch has yet to import, so that an update on disk cannot mix two versions in it.

Importing them all would cost time and memory that most launches never need. So their bytecode is copied into one file
in memory, which has no name and which no sandbox inherits, and later imports read it there.
"""

import contextlib
import marshal
import os
import struct
import sys
from collections.abc import Iterator
from importlib import machinery, util
from types import CodeType
from typing import NamedTuple

# What a launch may import after its start. Compiled extensions cannot be kept in this way.
PACKAGES = ("hermes_bwrap", "h11", "jeepney", "pyseccomp", "six", "tomlkit", "Xlib")
_NEVER_IMPORTED = ("__pycache__", "tests", "proof")


class _Kept(NamedTuple):
    path: str
    offset: int
    size: int
    is_compiled: bool


def keep() -> None:
    """Do it once for this process."""
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


class _Finder:
    def __init__(self) -> None:
        self._store = os.memfd_create("hermes-bwrap-modules")
        self._modules: dict[str, _Kept] = {}
        with open(self._store, "wb", closefd=False) as store:
            for name, path in (module for package in PACKAGES for module in _modules_of(package)):
                if name not in sys.modules:
                    bytecode = _valid_bytecode(path)
                    content = bytecode or _read(path)
                    self._modules[name] = _Kept(path, store.tell(), len(content), bool(bytecode))
                    store.write(content)

    def find_spec(self, name: str, *_: object) -> machinery.ModuleSpec | None:
        if not (kept := self._modules.get(name)):
            return None
        return util.spec_from_file_location(name, kept.path, loader=_Loader(name, kept, self._store))


class _Loader(machinery.SourceFileLoader):
    def __init__(self, name: str, kept: _Kept, store: int) -> None:
        super().__init__(name, kept.path)
        self._kept, self._store = kept, store

    def get_code(self, fullname: str) -> CodeType | None:
        content = os.pread(self._store, self._kept.size, self._kept.offset)
        if self._kept.is_compiled:
            code: CodeType = marshal.loads(content)
            return code
        with contextlib.suppress(OSError):
            if _read(self.path) == content:
                return super().get_code(fullname)  # which saves the bytecode for the next launch
        return self.source_to_code(content, self.path)


def _modules_of(package: str) -> Iterator[tuple[str, str]]:
    """Yield each module's name and source file."""
    spec = util.find_spec(package)
    if spec and spec.submodule_search_locations:
        yield from _modules_in(package, spec.submodule_search_locations[0])
    elif spec and spec.origin and spec.origin.endswith(".py"):
        yield package, spec.origin


def _modules_in(package: str, folder: str) -> Iterator[tuple[str, str]]:
    for entry in list(os.scandir(folder)) if os.path.isdir(folder) else ():
        if entry.name.endswith(".py") and entry.is_file():
            yield f"{package}.{entry.name[:-3]}".removesuffix(".__init__"), entry.path
        elif entry.is_dir() and entry.name not in _NEVER_IMPORTED:
            yield from _modules_in(f"{package}.{entry.name}", entry.path)


def _valid_bytecode(path: str) -> bytes | None:
    """Return the cached code if its header has this Python's magic number and the source's time and size (PEP 552)."""
    with contextlib.suppress(OSError):
        cached, source = _read(util.cache_from_source(path)), os.stat(path)
        if cached[:16] == struct.pack("<4s4xII", util.MAGIC_NUMBER, int(source.st_mtime) & 0xFFFFFFFF, source.st_size):
            return cached[16:]
    return None


def _read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, os.fstat(descriptor).st_size)
    finally:
        os.close(descriptor)
