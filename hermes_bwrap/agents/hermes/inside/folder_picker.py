"""Runs inside the agent's Python: add the desktop's folder dialog to Hermes Desktop's own.

For an agent behind an address, as ours is, Desktop shows no dialog of the system's for a folder. It lists the agent's
folders instead, and those are only the sandbox's. So the list gets one more entry, and opening that has the launcher
show its dialog. What the user gives there is then listed in it, and the entry becomes a link to that, so the user can
select either.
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
_ABOVE = "/tmp/choose"  # then a new name for each listing, so that a list that is merely refreshed opens no dialog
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
        if _is_ours(path):
            if not choices:
                _follow_our_links()
            choices[path] = choices.get(path) or asyncio.create_task(_choose(launcher, path))
            responses = import_module("starlette.responses")
            return responses.StreamingResponse(_listed(choices[path]), media_type="application/json")
        answer = await list_folder(**arguments)
        if path in starts:
            answer["entries"].insert(0, _entry(f"{_ABOVE}/{os.urandom(2).hex()}/{ENTRY}"))
        return answer

    listing.call, default.call = with_entry, noting_default


def _entry(path: str) -> dict[str, object]:
    return {"name": os.path.basename(path), "path": path, "isDirectory": True}


def _follow_our_links() -> None:
    """Have Hermes store the folder's own path for a project or a chat. The link goes with the launch."""
    absolute = os.path.abspath

    def abspath(path: Any) -> Any:
        return (
            os.readlink(path) if isinstance(path, str) and _is_ours(path) and os.path.islink(path) else absolute(path)
        )

    os.path.abspath = abspath


def name_after_folder(projects: Any) -> None:
    """Name a project after the chosen folder and not ENTRY: Desktop takes the last part of its path."""
    create = projects.create_project

    def create_project(*given: Any, **named: Any) -> Any:
        if named.get("name") == ENTRY and named.get("folders"):
            named["name"] = os.path.basename(os.path.abspath(named["folders"][0]))
        return create(*given, **named)

    projects.create_project = create_project


def _is_ours(path: str) -> bool:
    return path.startswith(f"{_ABOVE}/") and path.endswith(ENTRY)


async def _choose(launcher: str, link: str) -> list[str]:
    folders = []
    with contextlib.suppress(OSError):
        reader, writer = await asyncio.open_unix_connection(launcher)
        with contextlib.closing(writer):
            writer.write(b"folder\0\0\0\0")
            writer.write_eof()
            folders = [unquote(urlsplit(uri).path) for uri in (await reader.read()).decode().split()]
        for folder in folders[:1]:
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(folder, link)
    return folders


async def _listed(choice: asyncio.Task[list[str]]) -> AsyncIterator[bytes]:
    while not (await asyncio.wait([choice], timeout=_KEEP_ALIVE_SECONDS))[0]:
        yield b" "
    yield json.dumps({"entries": list(map(_entry, choice.result()))}).encode()
