"""Keep the code that a launch started with, so that an update on disk cannot mix two versions in it.

Sandboxes get copies of the package's files. For the launcher itself, importing everything would cost time and memory
that most launches never need. So the bytecode of what it has yet to import is copied into one file in memory, which has
no name and which no sandbox inherits, and later imports read it there.
"""

import contextlib
import marshal
import os
import shutil
import struct
import sys
from collections.abc import Iterator
from importlib import machinery, util
from pathlib import Path
from types import CodeType
from typing import NamedTuple

import hermes_bwrap
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox.plan import Mount, Plan, ReadOnly

# What a launch may import after its start.
PACKAGES = ("hermes_bwrap", "dnslib", "h11", "jeepney", "psutil", "pyseccomp", "six", "tomlkit", "xdg", "Xlib")
# What the proxy imports in its sandbox. Our packages are left without their __init__, which has the released names.
_OF_THE_PROXY = (
    *("h11.", "dnslib.", "hermes_bwrap.network."),
    *("hermes_bwrap.sandbox.guest.relay.", "hermes_bwrap.profile.hosts.", "hermes_bwrap.records."),
)
_NEVER_IMPORTED = ("__pycache__", "tests", "proof", "panel")
_PACKAGE = f"{hermes_bwrap.__path__[0]}/"


class CodeSnapshot:
    """Copies of this package's code. The files lie in the launch's own folder, which no sandbox can be granted."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def with_files_copied(self, plan: Plan) -> Plan:
        """Return `with_copies` of the plan, and make the copies that no earlier plan has needed."""
        for mount in plan.contents.mounts:
            if (source := _in_the_package(mount)) and not (copy := _place(source, self._folder)).exists():
                _copy(source, copy)
        return with_copies(plan, self._folder)

    def keep_modules(self) -> None:
        """Have all later imports from PACKAGES read a copy that is made now, unless this process has one already."""
        if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
            sys.meta_path.insert(0, _Finder())

    def write_proxy_code(self) -> Path:
        """Return a folder for the proxy's sys.path, with the kept modules. It has their sources, for any Python."""
        if not (folder := self._folder / "proxy-code").exists():
            finder = next((finder for finder in sys.meta_path if isinstance(finder, _Finder)), None)
            (finder or _Finder()).write_proxy_code(draft := folder.with_suffix(".draft"))
            draft.rename(folder)
        return folder


def _copy(source: Path, target: Path) -> None:
    """Copy a file or a folder. Folders do not keep their mode: a read-only installation's could not be removed."""
    if not source.is_dir():
        shutil.copy2(source, target)  # with its time, since bytecode is valid only for that of its source
        return
    target.mkdir()
    for path in source.iterdir():
        with contextlib.suppress(FileNotFoundError, PermissionError):  # another Python's bytecode
            _copy(path, target / path.name)


def with_copies(plan: Plan, folder: Path) -> Plan:
    """Return the plan with a copy in `folder` in place of each file or folder that it mounts from the package."""
    mounts = (
        ReadOnly(mount.target, mount.reason, _place(source, folder)) if (source := _in_the_package(mount)) else mount
        for mount in plan.contents.mounts
    )
    return replace(plan, contents=replace(plan.contents, mounts=tuple(mounts)))


def _in_the_package(mount: Mount) -> Path | None:
    """Return the source, if it is ours. One that is mounted under its own name is the user's grant."""
    if isinstance(mount, ReadOnly) and str(mount.source).startswith(_PACKAGE) and str(mount.source) != mount.target:
        return mount.source
    return None


def _place(source: Path, folder: Path) -> Path:
    return folder / f"kept-{str(source).removeprefix(_PACKAGE).replace('/', '-')}"


class _Kept(NamedTuple):
    path: str
    offset: int
    size: int
    is_compiled: bool


class _Finder:
    def __init__(self) -> None:
        self._store = os.memfd_create("hermes-bwrap-modules")
        self._modules: dict[str, _Kept] = {}
        self._sources: dict[str, _Kept] = {}
        with open(self._store, "wb", closefd=False) as store:
            for name, path in (module for package in PACKAGES for module in _modules_of(package)):
                if is_of_the_proxy := f"{name}.".startswith(_OF_THE_PROXY):
                    self._sources[name] = _Kept(path, store.tell(), store.write(_read(path)), False)
                if is_of_the_proxy or name not in sys.modules:
                    bytecode = _valid_bytecode(path)
                    content = bytecode or _read(path)
                    self._modules[name] = _Kept(path, store.tell(), len(content), bool(bytecode))
                    store.write(content)

    def write_proxy_code(self, folder: Path) -> None:
        for name, source in self._sources.items():
            stem = folder / name.replace(".", "/")
            file = stem / "__init__.py" if source.path.endswith("/__init__.py") else stem.with_suffix(".py")
            cached = file.parent / "__pycache__" / f"{file.stem}.{sys.implementation.cache_tag}.pyc"
            cached.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(os.pread(self._store, source.size, source.offset))
            header = struct.pack("<4sI8x", util.MAGIC_NUMBER, 1)  # the flag: it needs no check against its source
            cached.write_bytes(header + marshal.dumps(_Loader(name, self._modules[name], self._store).get_code(name)))

    def find_spec(self, name: str, *_: object) -> machinery.ModuleSpec | None:
        if not (kept := self._modules.get(name)):
            return None
        if kept.path.endswith(".so"):
            path = self._extension_file(kept)
            return util.spec_from_file_location(name, path, loader=machinery.ExtensionFileLoader(name, path))
        return util.spec_from_file_location(name, kept.path, loader=_Loader(name, kept, self._store))

    def _extension_file(self, kept: _Kept) -> str:
        """Return the copy, or the original if it is unchanged: a system may forbid running a file in memory."""
        content = os.pread(self._store, kept.size, kept.offset)
        with contextlib.suppress(OSError):
            if _read(kept.path) == content:
                return kept.path
        os.write(copy := os.memfd_create("hermes-bwrap-extension"), content)
        return f"/proc/self/fd/{copy}"


class _Loader(hermes_bwrap.Loader):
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
        if entry.name.endswith((".py", ".so")) and entry.is_file():
            yield f"{package}.{entry.name.partition('.')[0]}".removesuffix(".__init__"), entry.path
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
