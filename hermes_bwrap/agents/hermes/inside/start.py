"""Runs inside the agent's sandbox, under the agent's own Python: start `hermes` with some variables pinned.

Hermes loads several .env files over its environment, and anyone with the token can write them. Unpinned, one bad
launch could fix the token for all later ones. Pinning covers every such file and encoding, and edits none of them.

Arguments: the pinned names with commas between, a folder of packages or nothing, the script, its arguments. Where
`hermes` is a shell script, the folders that it would import from take its place, with colons between.
"""

import ast
import contextlib
import hashlib
import marshal
import os
import runpy
import site
import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from typing import Any


def pin(names: list[str]) -> None:
    """Make os.environ ignore every change to these variables."""

    class Pinned(type(os.environ)):  # type: ignore[misc]
        def __setitem__(self, name: str, value: str) -> None:
            if name not in names:
                super().__setitem__(name, value)

        def __delitem__(self, name: str) -> None:
            if name not in names:
                super().__delitem__(name)

        def clear(self) -> None:
            for name in list(self):
                del self[name]

    os.environ.__class__ = Pinned


def pin_in_settings(names: list[str]) -> None:
    """Leave these variables out where Hermes reads .env by itself, as it does for a provider's key."""
    execute = SourceFileLoader.exec_module

    def exec_module(loader: Any, module: Any) -> None:
        execute(loader, module)
        if module.__name__ == "hermes_cli.config" and (load := getattr(module, "load_env", None)):
            module.load_env = lambda *given, **named: {
                name: value for name, value in load(*given, **named).items() if name not in names
            }

    SourceFileLoader.exec_module = exec_module  # type: ignore[assignment,method-assign]


def keep_bytecode(folder: str) -> None:
    """Cache bytecode in `folder`. The code is read-only, so a module with no fresh .pyc would compile at every start.

    sys.pycache_prefix would not do: with it, Python overlooks the .pyc files that there are. The agent can write the
    folder, but it runs code from its home anyway, as plugins and hooks.
    """
    compile_source = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, source: Any, path: Any, *more: Any, **options: Any) -> Any:
        if options or not isinstance(source, bytes):
            return compile_source(loader, source, path, *more, **options)
        file = os.path.join(folder, hashlib.sha256(os.fsencode(path)).hexdigest()[:32])
        with contextlib.suppress(OSError), open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as kept:
            content = kept.read(len(source) * 20 + 4096) or b""
            if content[:32] == _mark(source, packed := content[32:]):
                return marshal.loads(packed)
        code = compile_source(loader, source, path, *more)
        with contextlib.suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            with open(draft := f"{file}.{os.urandom(4).hex()}", "xb") as new:
                new.write(_mark(source, packed := marshal.dumps(code)) + packed)
            os.replace(draft, file)
        return code

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment,method-assign]


def _mark(source: bytes, packed: bytes) -> bytes:
    """Return a cache file's checksum. It differs after an update of the code or Python, and if a crash cut it short."""
    return hashlib.sha256(MAGIC_NUMBER + source + packed).digest()


def retry_parsing() -> None:
    """Make ast.parse retry. In early Python 3.11, as on Debian 12, it fails if another call of it begins meanwhile.

    Hermes finds its tools with it while other threads import, so on a busy machine some first turns would fail.
    """
    parse = ast.parse

    def parse_again(*arguments: Any, **options: Any) -> Any:
        for _ in range(5):
            with contextlib.suppress(SystemError):  # "AST constructor recursion depth mismatch"
                return parse(*arguments, **options)
        return parse(*arguments, **options)

    if sys.version_info < (3, 11, 5):
        ast.parse = parse_again


def run_as_launcher(folders: str) -> None:
    """Do what Hermes's shell launchers do. Run as they are, they would start a Python that has no pins."""
    code, *dependencies = folders.split(":")
    sys.argv[0], os.environ["PYTHONPATH"] = "hermes", folders
    sys.path.insert(0, code)
    for folder in dependencies:
        site.addsitedir(folder)
    import_module("hermes_bootstrap")  # selects the package manager's dependencies
    sys.exit(import_module("hermes_cli.main").main())


def divert_background_work() -> None:
    proxies = [os.environ.get(name, "") for name in ("HTTPS_PROXY", "HERMES_BWRAP_QUIET_PROXY")]
    if all(url.removeprefix("http://127.0.0.1:").isdecimal() for url in proxies):  # a shell may have changed them
        sys.path.insert(0, os.path.dirname(__file__))
        import_module("background").divert(*proxies)
        del sys.path[0], sys.modules["background"]


def main() -> None:
    _, names, packages, *sys.argv = sys.argv
    pin(names.split(","))
    pin_in_settings(names.split(","))
    keep_bytecode(os.path.expanduser("~/.cache/hermes-bwrap-bytecode"))
    divert_background_work()
    retry_parsing()
    if packages:
        site.addsitedir(packages)
    if os.path.isfile(sys.argv[0]):
        sys.path.append(os.path.dirname(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        run_as_launcher(sys.argv[0])


if __name__ == "__main__":
    main()
