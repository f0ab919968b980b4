"""Runs inside the agent's Python: add the desktop's folder dialog to Hermes Desktop's own.

For an agent behind an address, as ours is, Desktop shows no dialog of the system's for a folder. It lists the agent's
folders instead, and those are only the sandbox's. So the list gets one more entry, and opening that has the launcher
show its dialog. What the user gives there is then listed in it.
"""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncIterator
from importlib import import_module
from typing import Any
from urllib.parse import unquote, urlsplit

ENTRY = "Choose a folder on this computer…"
_ABOVE = "/choose"  # then a new name for each listing, so that a list that is merely refreshed opens no dialog
_KEEP_ALIVE_SECONDS = 5  # Desktop gives up on a request that is silent for 15


def extend(server: Any, launcher: str) -> None:
    """Wrap two of the server's routes. They are called only after its check of the token."""
    routes = {getattr(route, "path", ""): route for route in server.app.routes}
    if not {"/api/fs/list", "/api/fs/default-cwd"} <= routes.keys():
        return
    listing, default = routes["/api/fs/list"].dependant, routes["/api/fs/default-cwd"].dependant
    list_folder, find_default = listing.call, default.call
    if not all(map(asyncio.iscoroutinefunction, (list_folder, find_default))):
        return
    starts = {"/"}
    choices: dict[str, asyncio.Task[list[str]]] = {}

    async def noting_default(**arguments: Any) -> Any:
        starts.add((answer := await find_default(**arguments))["cwd"])
        return answer

    async def with_entry(**arguments: Any) -> Any:
        path = arguments.get("path", "")
        if path.startswith(f"{_ABOVE}/") and path.endswith(ENTRY):
            choices[path] = choices.get(path) or asyncio.create_task(_choose(launcher))
            responses = import_module("starlette.responses")
            return responses.StreamingResponse(_listed(choices[path]), media_type="application/json")
        answer = await list_folder(**arguments)
        if path in starts:
            answer["entries"].insert(0, _entry(f"{_ABOVE}/{os.urandom(2).hex()}/{ENTRY}"))
        return answer

    listing.call, default.call = with_entry, noting_default


def _entry(path: str) -> dict[str, object]:
    return {"name": os.path.basename(path), "path": path, "isDirectory": True}


async def _choose(launcher: str) -> list[str]:
    with contextlib.suppress(OSError):
        reader, writer = await asyncio.open_unix_connection(launcher)
        with contextlib.closing(writer):
            writer.write(b"folder\0\0\0\0")
            writer.write_eof()
            return [unquote(urlsplit(uri).path) for uri in (await reader.read()).decode().split()]
    return []


async def _listed(choice: asyncio.Task[list[str]]) -> AsyncIterator[bytes]:
    while not (await asyncio.wait([choice], timeout=_KEEP_ALIVE_SECONDS))[0]:
        yield b" "
    yield json.dumps({"entries": list(map(_entry, choice.result()))}).encode()
