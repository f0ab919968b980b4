"""What a profile can say. Each class is a TOML table and each field with a check is a key."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from hermes_bwrap.profile import values
from hermes_bwrap.profile.hosts import HostRule
from hermes_bwrap.records import Field, Record

FORMAT_VERSION = 1

Role = Literal["app", "agent"]
SWITCHES = ("browser", "debug")  # the permissions that are one key of [app] or [agent]


def key(check: Callable[[object], object], default: object) -> Any:
    return Field(default, {"check": check})


def table(kind: type, default: object) -> Any:
    return Field(default, {"table": kind})


class Files(Record):
    read: tuple[Path, ...] = key(values.list_of(values.granted_path), ())
    write: tuple[Path, ...] = key(values.list_of(values.granted_path), ())
    deny: tuple[Path, ...] = key(values.list_of(values.granted_path), ())


class Network(Record):
    allow: tuple[HostRule, ...] = key(values.host_rules, ())
    deny: tuple[HostRule, ...] = key(values.host_rules, ())
    forward: tuple[int, ...] = key(values.list_of(values.port), ())
    publish: tuple[int, ...] = key(values.list_of(values.port), ())
    ask: bool = key(values.switch, True)


class Commands(Record):
    allow: tuple[str, ...] | None = key(values.list_of(values.command), None)
    deny: tuple[str, ...] = key(values.list_of(values.command), ())


class App(Record):
    path: Path | None = key(values.path, None)
    args: tuple[str, ...] = key(values.list_of(values.text), ())
    exchange: Path | bool = key(values.path_or_switch, True)
    files: Files = table(Files, Files())
    network: Network = table(Network, Network())
    browser: bool = key(values.switch, False)
    debug: bool = key(values.switch, False)


class Container(Record):
    engine: str | None = key(values.one_of("podman", "docker"), None)
    image: str | None = key(values.word, None)
    runtime: str | None = key(values.word, None)


class Attach(Record):
    url: str | None = key(values.word, None)
    socket: Path | None = key(values.path, None)
    token_file: Path | None = key(values.path, None)


class Agent(Record):
    mode: str = key(values.one_of("sandbox", "container", "attach"), "sandbox")
    path: Path | None = key(values.path, None)
    files: Files = table(Files, Files())
    network: Network = table(Network, Network())
    commands: Commands = table(Commands, Commands())
    container: Container = table(Container, Container())
    attach: Attach = table(Attach, Attach())
    browser: bool = key(values.switch, False)
    debug: bool = key(values.switch, False)


class Window(Record):
    size: tuple[int, int] | None = key(values.size, None)
    scale: float | None = key(values.scale, None)
    theme: str = key(values.one_of("system", "light", "dark"), "system")
    nudge: float | None = key(values.delay_or_off, 1.5)


class Permissions(Record):
    clipboard: str = key(values.one_of("gesture", "off"), "gesture")
    menu_paste: bool = key(values.switch, False)
    middle_click_paste: bool = key(values.switch, False)
    links: str = key(values.one_of("ask", "off"), "ask")
    notifications: bool = key(values.switch, False)
    speakers: bool = key(values.switch, False)
    microphone: bool = key(values.switch, False)


class Limits(Record):
    memory: int | None = key(values.amount_of_memory, None)  # bytes
    tasks: int | None = key(values.task_count, None)
    cpu: float | None = key(values.cores, None)


class Profile(Record):
    name: str
    app: App = table(App, App())
    agent: Agent | None = table(Agent, None)
    window: Window = table(Window, Window())
    permissions: Permissions = table(Permissions, Permissions())
    limits: Limits = table(Limits, Limits())
    target: str | None = None  # loads this profile again
    file: Path | None = None  # where a grant is saved, whether or not it exists yet

    def role(self, app: bool) -> Role:
        """Whom a command means: the agent where there is one, unless the app is asked for."""
        return "agent" if self.agent and not app else "app"
