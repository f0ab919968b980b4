"""`explain`: describe what a profile gives its app and its agent. It starts nothing."""

import os
import re
import textwrap
from collections.abc import Iterator

from hermes_bwrap.agents.registry import inspector
from hermes_bwrap.launch.backends.attach import settings
from hermes_bwrap.launch.context import ROOT_WARNING
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.reporting import ALWAYS, Statement
from hermes_bwrap.profile.model import Agent, Profile
from hermes_bwrap.proof.explain.preview import PlanPreview
from hermes_bwrap.proof.explain.sources import Sources
from hermes_bwrap.text import escaped

WIDTH = 120
WINDOWS = Statement("show windows, and get your keys and clicks in them", ALWAYS)

# Chromium takes a flag with one dash or two.
_WEAKENING = {
    r"(no|disable)-.*(sandbox|zygote).*|single-process": "turns off Chromium's own sandbox, or a part of it",
    r"disable-web-security|disable-site-isolation.*|allow-file-access.*": "lets a page read what is not its own",
    r"ignore-certificate-errors.*": "lets it accept forged certificates",
    r"remote-debugging-.*|inspect(-brk)?(=.*)?": "lets whatever reaches its debugger run code as the app",
}


def explain(profile: Profile) -> Iterator[str]:
    preview, sources = PlanPreview(profile), Sources(profile)
    yield escaped(f"{profile.name}: {sources.summary()}")
    for part in preview.parts():
        yield f"The {part.grantee.role} can:"
        statements = [WINDOWS] if part.grantee.role == "app" else []
        statements += [statement for reports in registry.reports() for statement in reports.explain(part, sources)]
        for statement in statements:
            yield from _lines(statement)
    for remark in [*_of_the_agent(profile, sources), *_weaknesses(sources), *map(Statement, preview.notes)]:
        yield from _lines(remark, indent="")
    yield "A sandbox gets nothing else: no other file, host, process, window, device or desktop service."


def _lines(statement: Statement, indent: str = "  ") -> Iterator[str]:
    yield escaped(f"{indent}{statement.words}  [{statement.source}]" if statement.source else indent + statement.words)
    names = " ".join(statement.names)
    yield from textwrap.wrap(names, WIDTH, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)


def _of_the_agent(profile: Profile, sources: Sources) -> Iterator[Statement]:
    if profile.agent is None:
        return
    if profile.agent.mode == "attach":
        where, key = (
            settings.table(profile),
            "agent.attach.url" if profile.agent.attach.url else "agent.attach.socket",
        )
        place = re.sub(r"//[^/]*@", "//", where.url) if where.url else where.socket  # without any password
        yield Statement(f"The agent runs at {place}, outside any sandbox of this launch.", sources.of(key))
        yield Statement(settings.CAVEAT, sources.of("agent.mode"))
    elif profile.agent.mode == "container":
        yield from _of_the_container(profile.agent, sources)
    yield Statement("The app holds the agent's token, which is a shell on it: it can do all that the agent can.")


def _of_the_container(agent: Agent, sources: Sources) -> Iterator[Statement]:
    words = (
        "The agent runs in a container, under the engine's system-call filter, not ours, and without SELinux labels."
    )
    yield Statement(words, sources.of("agent.mode"))
    for name, usual in (
        ("engine", "Podman, or else Docker"),
        ("image", inspector().IMAGE),
        ("runtime", "the engine's"),
    ):
        words = f"  Its {name} is {getattr(agent.container, name) or usual}."
        yield Statement(words, sources.of(f"agent.container.{name}"))


def _weaknesses(sources: Sources) -> Iterator[Statement]:
    for argument, source in sources.entries("app.args"):
        for pattern, effect in _WEAKENING.items():
            if re.fullmatch(f"--?({pattern})", argument):
                yield Statement(f"Warning: the app's {argument} {effect}.", source)
    if os.geteuid() == 0:
        yield Statement(ROOT_WARNING)
