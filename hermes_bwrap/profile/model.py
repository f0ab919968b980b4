"""What a profile can say. Each class is a TOML table and each field with a check is a key.

A permission can add keys of its own without a field here: see `keys.Key`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from hermes_bwrap.profile import values
from hermes_bwrap.profile.hosts import HostRule
from hermes_bwrap.records import Field, Record

FORMAT_VERSION = 1

Role = Literal["app", "agent"]


def key(check: Callable[[object], object], default: object) -> Any:
    """Declare a field that is a TOML key. `check` turns the written value into the field's."""
    return Field(default, {"check": check})


def table(kind: type, default: object) -> Any:
    """Declare a field that is a TOML table."""
    return Field(default, {"table": kind})


class Files(Record):
    """[app.files] and [agent.files]: the host's paths to read, to write and to hide."""

    read: tuple[Path, ...] = key(values.list_of(values.granted_path), ())
    write: tuple[Path, ...] = key(values.list_of(values.granted_path), ())
    deny: tuple[Path, ...] = key(values.list_of(values.granted_path), ())


class Network(Record):
    """[app.network] and [agent.network]: hosts to allow or deny, and ports to forward or publish."""

    allow: tuple[HostRule, ...] = key(values.host_rules, ())
    deny: tuple[HostRule, ...] = key(values.host_rules, ())
    forward: tuple[int, ...] = key(values.list_of(values.port), ())
    publish: tuple[int, ...] = key(values.list_of(values.port), ())
    ask: bool = key(values.switch, True)


class Commands(Record):
    """[agent.commands]: the programs that the agent may start."""

    allow: tuple[str, ...] | None = key(values.list_of(values.command), None)
    deny: tuple[str, ...] = key(values.list_of(values.command), ())


class App(Record):
    """[app]: the desktop app and what its sandbox is given."""

    path: Path | None = key(values.path, None)
    args: tuple[str, ...] = key(values.list_of(values.text), ())
    exchange: Path | bool = key(values.path_or_switch, True)
    files: Files = table(Files, Files())
    network: Network = table(Network, Network())


class Container(Record):
    """[agent.container]: the engine, image and runtime for mode = "container"."""

    engine: str | None = key(values.one_of("podman", "docker"), None)
    image: str | None = key(values.word, None)
    runtime: str | None = key(values.word, None)


class Attach(Record):
    """[agent.attach]: where the agent listens and where its token is kept, for mode = "attach"."""

    url: str | None = key(values.word, None)
    socket: Path | None = key(values.path, None)
    token_file: Path | None = key(values.path, None)


class Agent(Record):
    """[agent]: how the agent runs and what it is given."""

    mode: str = key(values.one_of("sandbox", "container", "attach"), "sandbox")
    path: Path | None = key(values.path, None)
    files: Files = table(Files, Files())
    network: Network = table(Network, Network())
    commands: Commands = table(Commands, Commands())
    container: Container = table(Container, Container())
    attach: Attach = table(Attach, Attach())


class Window(Record):
    """[window]: its size, scale and theme, the delay before a hidden one is nudged, and what closing does."""

    size: tuple[int, int] | None = key(values.size, None)
    scale: float | None = key(values.scale, None)
    theme: str = key(values.one_of("system", "light", "dark"), "system")
    nudge: float | None = key(values.delay_or_off, 1.5)
    close: str = key(values.one_of("quit", "hide"), "quit")


class Permissions(Record):
    """[permissions]: the clipboard and the desktop's services."""

    clipboard: str = key(values.one_of("gesture", "off"), "gesture")
    menu_paste: bool = key(values.switch, False)
    middle_click_paste: bool = key(values.switch, False)
    links: str = key(values.one_of("ask", "off"), "ask")
    notifications: bool = key(values.switch, False)
    speakers: bool = key(values.switch, False)
    microphone: bool = key(values.switch, False)


class Limits(Record):
    """[limits]: the most memory, tasks and processor time for each sandbox."""

    memory: int | None = key(values.amount_of_memory, None)  # bytes
    tasks: int | None = key(values.task_count, None)
    cpu: float | None = key(values.cores, None)


class Projects(Record):
    """The table [projects]."""

    paths: tuple[Path, ...] = key(values.list_of(values.granted_path), ())


class Profile(Record):
    """A whole profile: its tables, its name, and where it came from."""

    name: str
    app: App = table(App, App())
    agent: Agent | None = table(Agent, None)
    window: Window = table(Window, Window())
    permissions: Permissions = table(Permissions, Permissions())
    limits: Limits = table(Limits, Limits())
    target: str | None = None  # loads this profile again
    file: Path | None = None  # where a grant is saved, whether or not it exists yet
    added: tuple[tuple[str, object], ...] = ()  # the keys that permissions add, by name, unless at their default
    projects: Projects = table(Projects, Projects())
    turned_off: tuple[str, ...] = ()  # the keys with `is_asked` that it sets to false, as against leaving them out

    @property
    def roles(self) -> tuple[Role, ...]:
        return ("app", "agent") if self.agent else ("app",)

    @property
    def has_agent_home(self) -> bool:
        """Whether it has an agent whose home is kept on this machine."""
        return self.agent is not None and self.agent.mode != "attach"

    def settings(self, role: Role) -> App | Agent:
        """Return the table [app] or [agent]. An absent one has its defaults."""
        return self.agent or Agent() if role == "agent" else self.app

    def role(self, app: bool) -> Role:
        """Return whom a command means: the agent where there is one, unless the app is asked for."""
        return "agent" if self.agent and not app else "app"
