"""Find an app's name and icon, and decode the icon. It runs in a sandbox, with the standard library and pyxdg.

Its arguments are the icon's longest side, the app's program, the path that the user gave, and the package's contents.
It prints the name as one line of JSON, then "WIDTH HEIGHT" and rows of RGBA. The name comes first so that a decoder's
crash does not lose it.
"""

import contextlib
import ctypes
import json
import os
import re
import shlex
import shutil
import struct
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from xdg.DesktopEntry import DesktopEntry
from xdg.Exceptions import ParsingError

MAX_BYTES = 32 << 20
_ICON = re.compile(r"(.*/)?(app-?)?(icon|logo|icons/\d+x\d+)(s?[-_@.]?\d+(x\d*)?)?\.(png|svg|ico)", re.IGNORECASE)
_BAD_FILE_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RecursionError,
    struct.error,
    ParsingError,
)

Tree = dict[str, Callable[[], bytes]]  # each file's relative path, and how to read it


def read(file: Path, offset: int = 0, size: int = MAX_BYTES) -> bytes:
    if not file.is_file():  # a FIFO would never open
        return b""
    with file.open("rb") as stream:
        stream.seek(offset)
        return stream.read(max(0, min(size, MAX_BYTES)))


def folder_tree(folder: Path) -> Tree:
    tree: Tree = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "node_modules"]
        tree |= {os.path.relpath(Path(parent, name), folder): partial(read, Path(parent, name)) for name in names}
    return tree


def asar_tree(file: Path) -> Tree:
    _, header_bytes, _, index_bytes = struct.unpack("<4I", read(file, 0, 16))

    def walk(node: Any, prefix: str) -> Iterator[tuple[str, Callable[[], bytes]]]:
        for name, child in node["files"].items():
            if "files" in child and name != "node_modules":
                yield from walk(child, f"{prefix}{name}/")
            elif "offset" in child:
                yield prefix + name, partial(read, file, 8 + header_bytes + int(child["offset"]), child["size"])
            elif child.get("unpacked"):
                yield prefix + name, partial(read, Path(f"{file}.unpacked", prefix + name))

    return dict(walk(json.loads(read(file, 16, index_bytes)), ""))


def trees(roots: list[Path]) -> Iterator[Tree]:
    """Yield the files of each place below `roots` that may hold the app's code, as a folder or an asar archive."""
    for root in roots:
        for place in (root / "resources/app.asar", root / "resources/app", root):
            with contextlib.suppress(*_BAD_FILE_ERRORS):
                yield asar_tree(place) if place.suffix == ".asar" and place.is_file() else folder_tree(place)


def entries(programs: list[Path], roots: list[Path]) -> Iterator[Mapping[str, str]]:
    """Yield the package's own menu entries, then those of the system that start this app."""
    own = [file for root in roots for file in sorted(root.glob("*.desktop"))]
    for file in [*own, *sorted(Path("/usr/share/applications").glob("*.desktop"))]:
        with contextlib.suppress(*_BAD_FILE_ERRORS):
            entry = DesktopEntry(str(file)).content["Desktop Entry"]
            if file in own or (starts(entry["Exec"], programs) and entry.get("NoDisplay") != "true"):
                yield entry


def starts(command: str, programs: list[Path]) -> bool:
    """Return whether any word of a menu entry's command resolves to one of `programs`."""
    return any(Path(os.path.realpath(shutil.which(word) or word)) in programs for word in shlex.split(command))


def names(found: list[Mapping[str, str]], package: list[Tree]) -> Iterator[object]:
    """Yield the candidates for the app's name: from the menu entries, then from package.json."""
    yield from (entry.get("Name") for entry in found)
    for tree in package:
        with contextlib.suppress(*_BAD_FILE_ERRORS):
            manifest = json.loads(tree["package.json"]())
            yield from (manifest.get("productName"), manifest.get("name"))


def icons(found: list[Mapping[str, str]], roots: list[Path], package: list[Tree]) -> Iterator[bytes]:
    """Yield the content of each file that may be the app's icon, the likeliest first."""
    readers: list[Callable[[], bytes]] = []
    for name in filter(None, (entry.get("Icon") for entry in found)):
        themes = [*(root / "usr/share/icons/hicolor" for root in roots), Path("/usr/share/icons/hicolor")]
        folders = sorted((folder for theme in themes for folder in theme.glob("*/apps")), key=largest_first)
        folders += [*roots, Path("/usr/share/pixmaps")]
        readers += [partial(read, folder / f"{name}{suffix}") for folder in folders for suffix in (".png", ".svg", "")]
    readers += [partial(read, root / ".DirIcon") for root in roots]
    for tree in package:
        paths = sorted(filter(_ICON.fullmatch, tree), key=lambda path: (path.count("/"), largest_first(Path(path))))
        readers += [tree[path] for path in paths]
    for reader in readers:
        with contextlib.suppress(*_BAD_FILE_ERRORS):
            if content := reader():
                yield content


def largest_first(path: Path) -> int:
    """Return a sort key from the size in a path's last two parts. An icon without one is scalable, or the original."""
    sizes = re.findall(r"\d{1,5}", "/".join(path.parts[-2:]))
    return -int(sizes[0]) if sizes else -256


def decoded(content: bytes, side: int) -> bytes | None:
    """Return an image as "WIDTH HEIGHT" and RGBA rows, or None. Every machine that runs Electron has GdkPixbuf."""
    library = ctypes.CDLL("libgdk_pixbuf-2.0.so.0")

    def call(name: str, result: Any, *arguments: object) -> Any:
        function = getattr(library, f"gdk_pixbuf_{name}")
        function.restype = result
        return function(*arguments)

    Path("/tmp/icon").write_bytes(content)
    if not (loaded := call("new_from_file_at_scale", ctypes.c_void_p, b"/tmp/icon", side, side, True, None)):
        return None
    image = ctypes.c_void_p(call("add_alpha", ctypes.c_void_p, ctypes.c_void_p(loaded), False, 0, 0, 0))
    width, height, stride = (call(f"get_{what}", ctypes.c_int, image) for what in ("width", "height", "rowstride"))
    start = call("get_pixels", ctypes.c_void_p, image)
    rows = (ctypes.string_at(start + y * stride, 4 * width) for y in range(height))
    return b"%d %d\n" % (width, height) + b"".join(rows)


def main() -> None:
    program, named_as, *roots = map(Path, sys.argv[2:])
    found, package = list(entries([program, named_as], roots)), list(trees(roots))
    name = next((name for name in names(found, package) if isinstance(name, str) and name.strip()), "")
    print(json.dumps(name[:1000]), flush=True)
    pictures = (decoded(content, int(sys.argv[1])) for content in icons(found, roots, package))
    sys.stdout.buffer.write(next(filter(None, pictures), b""))


def print_version() -> None:
    """Print the version of the app in the folder that is the only argument."""
    tree = next(tree for tree in trees([Path(sys.argv[1])]) if "package.json" in tree)
    print(json.loads(tree["package.json"]())["version"])
