"""The desktop's services, the agent's commands and the limits, in words."""

from collections.abc import Iterator

from hermes_bwrap.permissions import service
from hermes_bwrap.permissions.commands import ALWAYS_ALLOWED
from hermes_bwrap.profile.model import Permissions
from hermes_bwrap.proof.explain.preview import Part
from hermes_bwrap.proof.explain.sources import ALWAYS, Sources, Statement

_SERVICES = {
    "links": "ask you to open a link",
    "notifications": "show notifications",
    "speakers": "play sound",
    "microphone": "record sound at any time",
}
SWITCHES = {
    "browser": "run a browser with its own sandbox, and so make namespaces, which exposes more of the kernel",
    "debug": "debug: trace its own processes and read their memory, and no others",
}
_PASTING = {
    "menu_paste": "read the clipboard after every right click",
    "middle_click_paste": "read your selection at every middle click, and replace it",
}
_GIGABYTE, _MEGABYTE = 1 << 30, 1 << 20


def statements(part: Part, sources: Sources) -> Iterator[Statement]:
    given = part.holder.profile.permissions
    if part.holder.role == "app":
        yield Statement("show windows, and get your keys and clicks in them", ALWAYS)
        yield from _clipboard(given, sources)
    else:
        yield from _commands(part, sources)
    targets = {mount.target for mount in part.plan.mounts}
    for name, words in _SERVICES.items():
        if service.inside(name) in targets:
            yield Statement(words, sources.of(f"permissions.{name}"))
    for name, words in SWITCHES.items():
        if getattr(part.holder.settings, name):
            yield Statement(words, sources.of(f"{part.holder.role}.{name}"))
    if given.links == "off":
        yield Statement("open no link", sources.of("permissions.links"))
    yield from _limits(part, sources)


def _clipboard(given: Permissions, sources: Sources) -> Iterator[Statement]:
    source = sources.of("permissions.clipboard")
    if given.clipboard == "off":
        yield Statement("not use your clipboard or your selection", source)
        return
    yield Statement("paste and copy when you do", source)
    for name, words in _PASTING.items():
        if getattr(given, name):
            yield Statement(words, sources.of(f"permissions.{name}"))


def _commands(part: Part, sources: Sources) -> Iterator[Statement]:
    if part.plan.contents.executables:
        words = f"start no program but itself, Python, the shells, {', '.join(ALWAYS_ALLOWED)} and any named below"
        yield Statement(words, sources.of("agent.commands.allow"))
        yield from (Statement(f"start {name}", source) for name, source in sources.entries("agent.commands.allow"))
    else:
        yield Statement("start any program that it can read", sources.of("agent.commands.allow"))
    denied = [Statement(f"not start {name}", source) for name, source in sources.entries("agent.commands.deny")]
    yield from denied
    if denied or part.plan.contents.executables:
        yield Statement("Note: [agent.commands] is a guard rail, not a wall: an interpreter can still do anything.")


def _limits(part: Part, sources: Sources) -> Iterator[Statement]:
    limits = part.holder.profile.limits
    if limits.memory:
        amount = f"{limits.memory / _GIGABYTE:g}G" if limits.memory >= _GIGABYTE else f"{limits.memory / _MEGABYTE:g}M"
        yield Statement(f"use at most {amount} of memory, and no swap", sources.of("limits.memory"))
    if limits.tasks:
        yield Statement(f"have at most {limits.tasks} processes and threads", sources.of("limits.tasks"))
    if limits.cpu:
        yield Statement(f"use at most {limits.cpu:g} of the processor's cores", sources.of("limits.cpu"))
    if unbounded := [name for name, value in vars(limits).items() if value is None]:
        yield Statement(f"use {', '.join(unbounded)} and disk without limit", "limits, default")
