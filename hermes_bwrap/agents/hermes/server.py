"""How Hermes's agent is started: its command, its variables and what it must see."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_bwrap.agents.hermes import FACTS
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import HOME, Link, Mount, PlanFragment, ReadOnly, Scratch, Text, in_place, variables

if TYPE_CHECKING:
    from hermes_bwrap.agents.hermes.installation import Installation

PORT, TOKEN_VARIABLE = FACTS.port, FACTS.token_variable
INSIDE = Path(__file__).with_name("inside")
HERMES_HOME = f"{HOME}/.hermes"

_START = "/sandbox/start-agent.py"
_BACKGROUND = "/sandbox/background.py"
_CHAT = "/sandbox/chat"
_PACKAGES = "/sandbox/hermes-agent.pth"


# For the guest of the app or of a container, which imports from it.
HELPERS = ReadOnly("/sandbox/hermes_helpers", "helpers that know Hermes's files", INSIDE)

# What Hermes needs wherever its code is read-only.
SETTINGS = PlanFragment(
    (
        ReadOnly(_START, "keeps the token from being overridden", INSIDE / "start.py"),
        ReadOnly(_BACKGROUND, "keeps its own checks from raising questions", INSIDE / "background.py"),
        ReadOnly("/sandbox/folder_picker.py", "adds your folder dialog to Desktop's", INSIDE / "folder_picker.py"),
    ),
    variables(
        "Hermes in a sandbox",
        HERMES_HOME=HERMES_HOME,
        HERMES_DESKTOP="1",  # turns its scheduled jobs on
        HERMES_DISABLE_LAZY_INSTALLS="1",  # extras go to the folder below instead
        HERMES_LAZY_INSTALL_TARGET=f"{HERMES_HOME}/lazy-packages",
        PIP_RETRIES="1",  # it tries to install some during a turn, and five refusals would take eight seconds
        TIRITH_ENABLED="0",  # a scanner that it would download from github.com
    ),
)


def command(agent: Installation, dashboard: bool, pinned: Iterable[str]) -> tuple[str, ...]:
    return (*_hermes(agent, pinned), *after_script(dashboard))


def _hermes(agent: Installation, pinned: Iterable[str]) -> list[str]:
    if agent.imports:
        return [str(agent.interpreter), *before_script(pinned), ":".join(map(str, agent.imports))]
    python = [str(agent.interpreter), *before_script(pinned, agent.user_site)] if agent.interpreter else []
    return [*python, str(agent.program)]


def before_script(pinned: Iterable[str], packages: Path | None = None) -> list[str]:
    """Return the arguments between Python and `hermes`. Without -I, a file in the home could run before the pins."""
    return ["-I", "-u", _START, ",".join([TOKEN_VARIABLE, *pinned]), str(packages or "")]


def after_script(dashboard: bool) -> list[str]:
    address = ["--host", "127.0.0.1", "--port", str(PORT)]
    return ["dashboard", *address, "--no-open", "--skip-build"] if dashboard else ["serve", *address]


def fragment(agent: Installation) -> PlanFragment:
    outermost = [path for path in agent.code if not any(other in path.parents for other in agent.code)]
    mounts: list[Mount] = [in_place(path, "the agent's code", origin="agent.path") for path in outermost]
    mounts += [in_place(tool, "the agent's Node and uv") for tool in agent.tools]
    mounts += [
        Text(str(folder / ".env"), "a checkout's own keys stay private", "")
        for folder in agent.code
        if (folder / ".env").is_file() and not (folder / ".env").is_symlink()
    ]
    if agent.interpreter:
        script = f'#!/bin/sh\nexec {shlex.join(_hermes(agent, ()))} "$@"\n'
        mounts.append(Text(f"{base.STAND_INS}/hermes", "starts a second hermes as the first was", script, 0o555))
    programs = [agent.program.parent, *(agent.managed.programs if agent.managed else ())]
    programs += [tool / "bin" if tool.name == "node" else tool for tool in agent.tools]
    search_path = ":".join([base.STAND_INS, *map(str, programs), f"{HOME}/.local/bin", base.SYSTEM_PATH])
    found = PlanFragment(tuple(mounts), variables("its own programs first", PATH=search_path))
    return found + SETTINGS + _chat_page(agent) + _package_manager(agent) + _user_packages(agent)


def _package_manager(agent: Installation) -> PlanFragment:
    """Return what the managed layout needs: Hermes seeks its dependencies in its home, and locks them at each start."""
    if (layout := agent.managed) is None:
        return PlanFragment()
    mounts: list[Mount] = [Scratch(str(layout.state), "the locks of the agent's package manager", 16, 0o700)]
    mounts += [Link(str(alias), "as on the host", str(real)) for alias, real in layout.aliases]
    return PlanFragment(
        tuple(mounts),
        variables("the agent's tools", HERMES_RUNTIME_DIR=str(layout.store)),
        preparations=(("guest.home", f"{HERMES_HOME}/installs/{layout.state.name}", str(layout.state)),),
    )


def _user_packages(agent: Installation) -> PlanFragment:
    """Link a pip --user installation into the home's packages folder, the only place where a second `hermes` looks."""
    if (folder := agent.user_site) is None:
        return PlanFragment()
    link = f"{HOME}/.local/lib/{folder.parent.name}/site-packages/{Path(_PACKAGES).name}"
    pointer = Text(_PACKAGES, "the agent's code", f"import site; site.addsitedir({str(folder)!a})\n")
    return PlanFragment((pointer,), preparations=(("guest.home", link, _PACKAGES),))


def _chat_page(agent: Installation) -> PlanFragment:
    """Mount the chat page's script as an ES module. The wheel does not say so, and Debian 12's Node 18 cannot tell."""
    script, reason = agent.built("tui_dist/entry.js"), "the dashboard's chat page"
    if script is None:
        return PlanFragment()
    mounts = (
        ReadOnly(f"{_CHAT}/dist/entry.js", reason, script),
        Text(f"{_CHAT}/package.json", reason, '{"type": "module"}'),
    )
    return PlanFragment(mounts, variables(reason, HERMES_TUI_DIR=_CHAT))
