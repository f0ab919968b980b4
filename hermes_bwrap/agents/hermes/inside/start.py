"""Runs inside the agent's sandbox, under the agent's own Python: start `hermes` with some variables pinned.

Hermes loads several .env files over its environment, and anyone with the token can write them. Unpinned, one bad
launch could fix the token for all later ones. Pinning covers every such file and encoding, and edits none of them.

Arguments: the pinned names with commas between, a folder of packages or nothing, the script, its arguments. Where
`hermes` is a shell script, the folders that it would import from take its place, with colons between.
"""

import ast
import contextlib
import gc
import hashlib
import json
import marshal
import os
import re
import runpy
import site
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from typing import Any

_NETWORK_VARIABLE = re.compile(r"(?i:(https?|all|no)_proxy)|NODE_USE_ENV_PROXY|SSL_CERT_FILE|\w+_CA_(BUNDLE|CERTS)")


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


def after_import(name: str, patch: Callable[[Any], None]) -> None:
    execute = SourceFileLoader.exec_module

    def exec_module(loader: Any, module: Any) -> None:
        execute(loader, module)
        if module.__name__ == name:
            with contextlib.suppress(AttributeError):  # a release that is laid out otherwise
                patch(module)

    SourceFileLoader.exec_module = exec_module  # type: ignore[assignment,method-assign]


def show_held_keys(config: Any) -> None:
    """Have Hermes's settings show each held key as set, and say how to change it instead of saving a key inside."""
    held = json.loads(os.environ.get("HERMES_BWRAP_HELD_KEYS", "{}"))
    load, save, remove = config.load_env, config.save_env_value, config.remove_env_value
    placeholders = {name: key["placeholder"] for name, key in held.items()}

    def save_env_value(key: str, value: str) -> Any:
        if key in held and value != placeholders[key]:
            raise ValueError(f"{key} is held outside the sandbox. To change it, run: {held[key]['set']}")
        return None if key in held else save(key, value)

    def remove_env_value(key: str) -> Any:
        if key in held:
            raise ValueError(f"{key} is held outside the sandbox. To remove it, run: {held[key]['remove']}")
        return remove(key)

    config.load_env = lambda *given, **named: {**load(*given, **named), **placeholders}
    config.save_env_value, config.remove_env_value = save_env_value, remove_env_value


def pass_network_settings(mcp_tool: Any) -> None:
    """Give MCP servers the proxy and the certificate authorities. Hermes starts them with only a few variables."""
    mcp_tool._SAFE_ENV_KEYS |= set(filter(_NETWORK_VARIABLE.fullmatch, os.environ))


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
        _beside("background").divert(*proxies)


def offer_folder_dialog(web_server: Any) -> None:
    if launcher := os.environ.get("HERMES_BWRAP_DIALOGS"):
        _beside("folder_picker").extend(web_server, launcher)


def delay_garbage_collection() -> None:
    """Put off the first collection until about the end of the imports. Collecting takes an eighth of their time."""

    def as_usual(*_: object) -> None:
        gc.set_threshold(*usual)
        gc.callbacks.remove(as_usual)

    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    gc.callbacks.append(as_usual)


def _beside(name: str) -> Any:
    """Return a module that lies beside this one, and leave its name free for the agent's own."""
    sys.path.insert(0, os.path.dirname(__file__))
    module = import_module(name)
    del sys.path[0], sys.modules[name]
    return module


def main() -> None:
    _, names, packages, *sys.argv = sys.argv
    pin(names.split(","))
    delay_garbage_collection()
    after_import("hermes_cli.config", show_held_keys)
    after_import("tools.mcp_tool", pass_network_settings)
    after_import("hermes_cli.web_server", offer_folder_dialog)
    after_import("hermes_cli.projects_db", lambda projects: _beside("folder_picker").name_after_folder(projects))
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
