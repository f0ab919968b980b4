"""The names of release 0.1 (commit f6d8282) that have moved, and the code that resolves them.

The package's `__init__` imports this when a module or an attribute is missing, so current code never loads it.
Nothing in the package may use these names.
"""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

from hermes_bwrap.records import Record, fields

_PACKAGE = "hermes_bwrap."


class _Name(NamedTuple):
    now: str
    renamed: Mapping[str, str]


class _Module(NamedTuple):
    places: list[str]
    names: Mapping[str, _Name]


def _to(now: str, /, **renamed: str) -> _Name:
    """Give a function's or a class's new name, and those of its arguments and members."""
    return _Name(now, renamed)


def _in(places: str = "", /, **names: str | _Name) -> _Module:
    """Give the modules that now hold an old one's contents, and those of its names that have changed."""
    return _Module(places.split(), {old: _to(new) if isinstance(new, str) else new for old, new in names.items()})


def _adapted(name: str) -> str:
    """Refer to code for a name or a member that has no equal any more. A reference with a colon is absolute."""
    return f"_compat_adapters:{name}"


_HOLDER = {"holder": "grantee", "host": "services"}
_PERMISSION: dict[str, str | _Name] = {
    "piece": _to("fragment", **_HOLDER),
    "provide": _to("prepare", **_HOLDER),
    "attend": _to("on_ready", **_HOLDER),
}
_DISPLAY = {"server": "desktop", "activity": "recent_input", "watcher": "listener", "shelf": "hidden_parent"}
_LAUNCH = {**_HOLDER, "cast": "resolved", "layout": "paths", "stage": "context", "record": "results"}
_ENDED = {"part_ended": "process_ended", "part": "process"}
_GUEST = {"obey": "handle_order", "greet": "report_ready"}
_BRIDGES = ("folder", "has_proxy", "has_folder", "from_the_agent", "proxy_port", "check")
_WAYLAND = "client extras gate output popups protocol registry seat selection shell surfaces toplevels wire"

# By old module, below the package.
ALIASES: dict[str, _Module] = {
    "agent": _in(),
    "agent.attached": _in("launch.backends.attach.settings permissions.registry", settings="table"),
    "agent.backends": _in("agents.hermes.terminal_backend"),
    "agent.belongings": _in("agents.hermes.user_data agents.user_data", Belongings="UserData", survey="list_user_data"),
    "agent.client": _in("agents.hermes.desktop_app profile.browsers", piece="fragment"),
    "agent.container": _in("launch.backends.container.process"),
    "agent.container_line": _in(
        "launch.backends.container.guest_connection", Line=_to("GuestConnection", tell="send", open_inlet="open_port")
    ),
    "agent.container_mounts": _in("launch.backends.container.mounts"),
    "agent.databases": _in("manage.sqlite_copy"),
    "agent.default": _in("agents.hermes.default_install"),
    "agent.engine": _in("launch.backends.container.engine", OFFICIAL_IMAGE="agents.hermes.container_image:IMAGE"),
    "agent.image": _in("agents.hermes.container_image", PIECE="FRAGMENT"),
    "agent.installation": _in("agents.hermes.installation agents.hermes"),
    "agent.interview": _in("agents.hermes.preflight", Interview="Preflight"),
    "agent.providers": _in("agents.hermes.providers", ERRAND_HOSTS="BACKGROUND_HOSTS"),
    "agent.server": _in("agents.hermes.server", piece="fragment"),
    "agent.start": _in("agents.hermes.inside.start"),
    "agent.terminal_settings": _in("agents.hermes.config_files", read="terminal_settings"),
    "agent.token": _in("agents.hermes.token_check agents.base"),
    "agent.token_file": _in("launch.backends.attach.token_file"),
    "cli.completion": _in("cli.parameters"),
    "cli.entry": _in("cli.fast_path"),
    "cli.grant_flags": _in("permissions.options permissions.flags", Kind="ValueKind", Grant="ListFlag", GRANTS="FLAGS"),
    "cli.grants": _in("cli.grant"),
    "cli.importing": _in("cli.import_home"),
    "cli.inside": _in("cli.shell cli.exec_command"),
    "cli.needs": _in("cli.missing_packages"),
    "cli.options": _in("cli.parameters"),
    "cli.running": _in("cli.status"),
    "cli.starting": _in("cli.start"),
    "desktop.allowance": _in("desktop.rate_limit", Allowance="RateLimit"),
    "desktop.appearance": _in("desktop.dark_mode"),
    "desktop.bus": _in("desktop.bus_messages", tell="desktop.bus_async:call"),
    "desktop.changes": _in("desktop.file_transaction"),
    "desktop.children": _in("desktop.child_processes"),
    "desktop.counter": _in("desktop.socket_server"),
    "desktop.handlers": _in("desktop.mimeapps"),
    "desktop.label": _in("desktop.app_metadata", Label="AppMetadata", read_label="read_metadata"),
    "desktop.label_reader": _in("desktop.app_metadata_reader"),
    "desktop.menu": _in("desktop.menu_entry", Item=_to("MenuEntry", announce="reload_desktop")),
    "desktop.prompts": _in("desktop.notifications"),
    "desktop.screen": _in("desktop.screenshot_portal"),
    "desktop.service_manager": _in("desktop.systemd_notify", say_ready="notify_ready"),
    "display.activity": _in("display.recent_input", Activity="RecentInput"),
    "display.channel": _in("display.gate_socket"),
    "display.clipboard": _in("display.clipboard_gestures", Clipboard=_to("ClipboardGestures", **_DISPLAY)),
    "display.desk": _in("display.session", Desk=_to("DisplaySession", **_DISPLAY)),
    "display.exchange": _in("display.selection_bridge", Exchange=_to("SelectionBridge", **_DISPLAY)),
    "display.host.cursors": _in("display.host.interface", Cursors="XCursors"),
    "display.host.frame": _in("display.host.interface", Frame="XFrame"),
    "display.host.glance": _in("display.host.properties", Glance="PropertyReader"),
    "display.host.keymap": _in(Keymap="XKeymap"),
    "display.host.selections": _in("display.host.interface", Selection="XSelection"),
    "display.host.server": _in("display.host.connection", Server="display.host.desktop:XDesktop"),
    "display.host.startup": _in("display.host.startup_notification"),
    "display.inputs": _in("display.input_router display.host.interface", Inputs=_to("InputRouter", **_DISPLAY)),
    "display.keys": _in(
        "display.key_forwarder",
        Keys=_to(
            "KeyForwarder",
            **{name: _adapted(f"Keys.{name}") for name in ("on_change", "key", "is_modifier", "is_paste")},
        ),
    ),
    "display.look": _in("display.theme", window="window_fragment", look="fragment"),
    "display.outputs": _in("display.weston_outputs", Outputs=_to("WestonOutputs", **_DISPLAY)),
    "display.remembered": _in("display.window_state"),
    "display.screenshot": _in("display.screenshot_file"),
    "display.stream": _in("display.gate_buffers"),
    "display.virtual": _in("display.xvfb"),
    "display.wayland": _in(),
    **{f"display.wayland.{name}": _in(f"display.wayland_gate.{name}") for name in _WAYLAND.split()},
    "display.window": _in("display.app_window", Window=_to("AppWindow", **_DISPLAY)),
    "display.windows": _in(
        "display.window_list", Watcher="WindowListener", Windows=_to("WindowList", at=_adapted("window_at"), **_DISPLAY)
    ),
    "display.x11": _in(),
    "display.x11.core": _in("display.x11_gate.request_filter"),
    "display.x11.gate": _in("display.x11_gate.gate"),
    "launch.appimages": _in("launch.appimage_cache"),
    "launch.cast": _in(
        "launch.resolve",
        Cast="ResolvedApp",
        Search="Resolver",
        find_cast=_to("resolve_app", search="resolver"),
        find_agent=_to("find_agent", search="resolver"),
    ),
    "launch.command": _in(
        "launch.exec_command", command_plan=_to("command_plan", **_HOLDER), run_attached="run_with_streams"
    ),
    "launch.control": _in("launch.control_client launch.control_server", address_in="launch.folders:control_address"),
    "launch.hostile_home": _in("manage.safe_fs", Place="PathState", look="state_of", put="move_into"),
    "launch.installing": _in("manage.install", item_of="entry_for", first_text="new_profile_text"),
    "launch.later": _in("launch.deferred", Later="Deferred"),
    "launch.layout": _in("launch.folders", Layout="LaunchPaths"),
    "launch.lifetime": _in("launch.window_lifetime", Lifetime="WindowLifetime"),
    "launch.logs": _in("text"),
    "launch.modes": _in("launch.backends", prepare=_to("prepare", search="resolver")),
    "launch.modes.attach": _in("launch.backends.attach.backend"),
    "launch.modes.base": _in("launch.backends.base", Mode="Backend"),
    "launch.modes.container": _in(
        "launch.backends.container.backend", plan_for=_to("plan_for", line_folder="guest_folder", **_HOLDER)
    ),
    "launch.modes.sandbox": _in("launch.backends.bwrap", prepare=_to("prepare", search="resolver")),
    "launch.moving_in": _in(
        "manage.import_home",
        Move="ImportPlan",
        carry_out=_to("copy_all", move="plan"),
        mention="launch.agent_advice:import_notice",
    ),
    "launch.opening": _in("launch.session", Opening=_adapted("Opening")),
    "launch.part": _in(
        "launch.process", Part=_to("SandboxProcess", later="deferred", inner_socket="launch.display:inner_socket")
    ),
    "launch.plans": _in(
        app_plan=_to("for_app", **_LAUNCH),
        agent_plan=_to("for_agent", **_LAUNCH),
        shell_plan=_to("for_shell", tenant="code", **_LAUNCH),
        command_plan=_to("launch.exec_command:command_plan", **_HOLDER),
    ),
    "launch.reports": _in("launch.display", announce=_adapted("announce"), DisplayReports=_adapted("NamedReports")),
    "launch.running": _in(run=_adapted("run")),
    "launch.second_click": _in("launch.single_instance"),
    "launch.showing": _in("launch.display", Showing=_adapted("Showing"), virtual_screen=_adapted("virtual_screen")),
    "launch.stage": _in(
        "launch.context",
        Stage=_to(
            "LaunchContext",
            later="deferred",
            move_in="lock_homes",
            start="spawn",
            provide=_adapted("stage_provide"),
            begin="start_program",
            begin_now="start_program_now",
            orders="_orders",
            parts="_pids",
            layout="paths",
            **_HOLDER,
        ),
    ),
    "launch.status": _in("manage.status"),
    "launch.supervisor": _in(Supervisor=_to("LaunchSupervisor", **_ENDED)),
    "launch.terminal": _in("launch.pty_relay"),
    "launch.uninstalling": _in("manage.uninstall", belongings="stored_paths"),
    "network.answers": _in("network.user_answers"),
    "network.carrier": _in("network.http_io", Carrier=_to("HttpIo", exchange="transaction")),
    "network.cipher": _in("network.tls_client", Clear="PlainClient", Tls="TlsClient"),
    "network.connection": _in("network.proxy_connection", Connection="ProxyConnection"),
    "network.exchange": _in("network.http_transaction", Exchange="HttpTransaction"),
    "network.forward": _in("network.port_forward"),
    "network.onward": _in("network.upstream_handshake", dialogue="handshake", Dialogue="Handshake"),
    "network.outside": _in("network.connect"),
    "network.readdress": _in(
        "network.rewrite", Readdressing="RewriteRules", Conversation=_to("RewritingConnection", readdressing="rules")
    ),
    "network.replies": _in("network.proxy_replies"),
    "network.request": _in("network.proxy_request"),
    "network.reverse": _in("network.reverse_proxy", ReverseProxy=_to("ReverseProxy", readdressing="rules")),
    "network.server": _in("network.threaded_server", Server="ThreadedServer"),
    "network.tls": _in("network.client_hello"),
    "network.tunnel": _in("network.tunnel_check"),
    "permissions.base": _in(
        "permissions.permission",
        Holder=_to("Grantee", view=_adapted("view")),
        Host="LaunchServices",
        Enclosure="RunningSandbox",
        Permission=_to("Permission", piece="fragment", provide="prepare", attend="on_ready"),
    ),
    "permissions.catalogue": _in(
        "permissions.registry",
        roles=_adapted("roles"),
        granted=_to("plan_fragment", **_HOLDER),
        unlaunched=_adapted("unlaunched"),
    ),
    "permissions.exchange": _in(**_PERMISSION | {"provide": _adapted("exchange_provide")}),
    "permissions.files": _in(
        surveyed=_adapted("surveyed"),
        **{name: _to(f"permissions.files.access:{name}", **_HOLDER) for name in ("remarks", "sees", "can_write")},
        **_PERMISSION | {"provide": _adapted("files_provide")},
    ),
    "permissions.files.confirm": _in("permissions.files.mount_check"),
    "permissions.files.covers": _in("permissions.files.masks", seal_repository="protect_repository"),
    "permissions.files.guarding": _in(
        "permissions.files.mount_check", **{name: _to(name, **_HOLDER) for name in ("guard", "report_new_repositories")}
    ),
    "permissions.files.paths": _in(Trail="ResolvedPath", shown=_to("text:escaped", untrusted_path="untrusted_name")),
    "permissions.files.reserved": _in("permissions.files.reserved_paths"),
    "permissions.files.search": _in("permissions.files.scan", Finds="ScanResult", search="scan"),
    "permissions.files.survey": _in(views="take_survey"),
    "permissions.files.view": _in(Guard="WatchedPath", View=_to("FileView", ruler="deciding_path")),
    "permissions.files.watch": _in("permissions.files.mask_watch", Watch="MaskWatch"),
    "permissions.limits": _in(attend=_PERMISSION["attend"]),
    **{
        f"permissions.{name}": _in(piece=_PERMISSION["piece"], provide=_PERMISSION["provide"])
        for name in ("links", "microphone", "notifications", "speakers")
    },
    "permissions.network": _in(
        "permissions.network.proxy_settings", provide=_PERMISSION["provide"], attend=_PERMISSION["attend"]
    ),
    "permissions.network.asking": _in("permissions.network.host_prompt", Asker=_to("HostPrompt", **_HOLDER)),
    "permissions.network.clients": _in(
        "permissions.network.proxy_settings", CHROMIUM_ERRAND_HOSTS="CHROMIUM_BACKGROUND_HOSTS"
    ),
    "permissions.network.egress": _in(
        "permissions.network.egress_proxy", policy=_to("policy", **_HOLDER), proxy_for=_adapted("proxy_for")
    ),
    "permissions.network.plan": _in(
        "permissions.network.bridges",
        leading_out=_to("outbound_ports", **_HOLDER),
        piece=_PERMISSION["piece"],
        **{name: _to(name, **_HOLDER) for name in _BRIDGES},
    ),
    "permissions.network.ports": _in("permissions.network.port_forwarding", Ports=_to("PortForwarding", **_HOLDER)),
    "permissions.service": _in(
        "permissions.desktop_service", piece=_PERMISSION["piece"], provide=_PERMISSION["provide"]
    ),
    "profile.bundles": _in("profile.app_formats"),
    "profile.editing": _in("profile.editor", edit_profile=_adapted("edit_profile")),
    "profile.lines": _in("profile.toml_lines"),
    "profile.places": _in("profile.directories", lineage="ancestors"),
    "profile.reading": _in(
        "profile.reader", read_profile=_adapted("read_profile"), parse_profile=_adapted("parse_profile")
    ),
    "profile.targets": _in(load_target="permissions.registry:load_profile"),
    "profile.wrappers": _in("profile.wrapper_scripts"),
    "proof.doctor.programs": _in(optional="permissions.reporting:optional_program"),
    "proof.doctor.report": _in(Shortfall="permissions.reporting:Advisory"),
    "proof.doctor.room": _in("proof.doctor.storage"),
    "proof.doctor.tenants": _in("proof.doctor.targets"),
    "proof.explain.abilities": _in(statements=_adapted("abilities")),
    "proof.explain.argv": _in("proof.explain.bwrap_command", argv="command_lines"),
    "proof.explain.files": _in("permissions.files.explain", statements=_to("statements", part="sandbox")),
    "proof.explain.network": _in("permissions.network.explain", statements=_to("statements", part="sandbox")),
    "proof.explain.preview": _in(Preview="PlanPreview", Part=_to("PlannedSandbox", holder="grantee")),
    "proof.explain.sources": _in("permissions.reporting"),
    "proof.host_display": _in("display.host.query"),
    "proof.verify.bystander": _in("proof.verify.x_test_client", Bystander="XTestClient"),
    "proof.verify.checks.chromium": _in(Scene="RunningApp"),
    "proof.verify.checks.egress": _in("permissions.network.checks"),
    "proof.verify.checks.layers": _in("proof.verify.checks.bwrap_options", Exposed="DirectBwrap"),
    "proof.verify.checks.permissions": _in("proof.verify.checks.homes"),
    "proof.verify.checks.token": _in(Scene=_to("RunningAgent", stage="context"), plant=_adapted("plant")),
    "proof.verify.checks.x_gate": _in(Scene="WestonTrial"),
    "proof.verify.probe": _in("permissions.reporting"),
    "proof.verify.real": _in(
        "proof.verify.real_programs",
        Overseer=_to("VerifySupervisor", mishap="first_error", **_ENDED),
        Programs=_to("RealPrograms", overseer="supervisor", **_LAUNCH),
    ),
    "proof.verify.rehearsal": _in("proof.verify.runner"),
    "proof.verify.screen": _in(
        "proof.verify.private_screen",
        Mishap=_to("FirstError", happen="set", unless="unless_set", **_ENDED),
        Screen=_to("PrivateScreen", stage="context", onlooker="listener", desk="session", mishap="first_error"),
    ),
    "proof.verify.tenants": _in(
        "proof.verify.targets", Tenants=_to("Targets", cast="resolved"), find_tenants="find_targets"
    ),
    "proof.verify.trial": _in(
        Trial=_to("SandboxTrial", holder="grantee", stage="context", deed="what"),
        refused=_to("permissions.reporting:refused", deed="what"),
    ),
    "proof.verify.twins": _in("proof.verify.probe_sandboxes", Twins=_to("ProbeSandboxes", **_LAUNCH)),
    "proof.verify.verdicts": _in(
        "proof.verify.results permissions.reporting",
        Subject="CheckGroup",
        Scorecard=_to("Results", note="add", make="run", subject="group", scene="setup"),
    ),
    "proof.verify.visit": _in("proof.verify.probe_window", Visit="ProbeWindow"),
    "sandbox.base": _in(habitat="base_fragment", inhabitant="user_fragment"),
    "sandbox.errand": _in("sandbox.run_tool"),
    "sandbox.guest.contained": _in(
        "sandbox.guest.container_main",
        ContainedGuest=_to("ContainerGuest", start_hermes=_adapted("start_hermes"), **_GUEST),
    ),
    "sandbox.guest.main": _in(Guest=_to("SandboxGuest", attend="run", **_GUEST), as_a_shell_has_it="shell_status"),
    "sandbox.guest.ports": _in(lead_out="forward_out", lead_in="forward_in"),
    "sandbox.guest.second_instance": _in(knock_when_possible="notify_when_listening", knock="notify"),
    "sandbox.options": _in("sandbox.argv"),
    "sandbox.plan": _in(Piece="PlanFragment"),
    "sandbox.segments": _in("sandbox.shm_segments"),
    "sandbox.stranded": _in("sandbox.orphans"),
    "sandbox.watching": _in("sandbox.process_watch", Watch="ProcessWatch"),
}


def find_module(module: str) -> ModuleSpec | None:
    """Return the spec of a module that no longer has a file."""
    if (old := module.removeprefix(_PACKAGE)) not in ALIASES:
        return None
    is_package = any(name.startswith(f"{old}.") for name in ALIASES)
    return ModuleSpec(module, _Loader(), is_package=is_package)  # type: ignore[arg-type]


def find_attribute(module: str, name: str) -> Any:
    """Return what the module had under this name, or None."""
    old = module.removeprefix(_PACKAGE)
    if old not in ALIASES or f"{old}.{name}" in ALIASES or _locate(old, name) is None:
        return None
    _restore_members()
    found, entry = getattr(*_locate(old, name) or ()), ALIASES[old].names.get(name)
    return _with_old_arguments(found, entry.renamed) if entry and inspect.isfunction(found) else found


def _locate(old: str, name: str) -> tuple[ModuleType, str] | None:
    """Return the module that has the name now, and what it is called there."""
    alias = ALIASES[old]
    place, _, now = (alias.names[name].now if name in alias.names else name).rpartition(":")
    places = [place] if place else [old, *alias.places]
    modules = (importlib.import_module(_PACKAGE + each) for each in places)
    return next(((module, now) for module in modules if type(module) is ModuleType and now in vars(module)), None)


_replaced: dict[tuple[ModuleType, str], object] = {}


class _OldModule(ModuleType):
    """Reads and writes the attributes of the modules that took its place."""

    def __getattr__(self, name: str) -> Any:
        if name == "__file__" and (places := ALIASES[self.__name__.removeprefix(_PACKAGE)].places):
            return importlib.import_module(_PACKAGE + places[0]).__file__
        if name == "__all__":
            return [each for each in dir(self) if each[0] != "_"]
        if name[:2] == "__" or (found := find_attribute(self.__name__, name)) is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return found

    def __setattr__(self, name: str, value: object) -> None:
        is_own = name[:2] == "__" or isinstance(value, _OldModule)
        if not is_own and (place := _locate(self.__name__.removeprefix(_PACKAGE), name)):
            _replaced.setdefault(place, getattr(*place))
            setattr(*place, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        """Put back what was replaced, which is how `mock.patch` undoes a change to a name that it did not find here."""
        if (place := _locate(self.__name__.removeprefix(_PACKAGE), name)) and place in _replaced:
            setattr(*place, _replaced.pop(place))
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        alias = ALIASES[self.__name__.removeprefix(_PACKAGE)]
        modules = (importlib.import_module(_PACKAGE + place) for place in alias.places)
        return [*alias.names, *(name for module in modules for name in vars(module))]


class _Loader:
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


@functools.cache
def _restore_members() -> None:
    """Give every class its old members and arguments. Any old function may return an instance of any of them."""
    for old, alias in ALIASES.items():
        for name, entry in alias.names.items():
            if entry.renamed and isinstance(kind := getattr(*_locate(old, name) or ()), type):
                _restore(kind, entry.renamed)


def _restore(kind: type, renamed: Mapping[str, str]) -> None:
    for name, member in {"__init__": kind.__init__, **vars(kind)}.items():  # type: ignore[misc]
        if name == "__new__" and issubclass(kind, tuple):
            setattr(kind, name, staticmethod(_accepting(kind.__new__, renamed)))
        elif inspect.isfunction(member):
            setattr(kind, name, _accepting(member, renamed, kind))
    for old, now in renamed.items():
        if ":" in now:
            setattr(kind, old, pkgutil.resolve_name(_PACKAGE + now))
        elif old not in vars(kind):
            is_method = inspect.isfunction(member := getattr(kind, now, None)) and not issubclass(kind, Record)
            setattr(kind, old, member if is_method else _forwarding(now))

    def follow_overrides(subclass: type, /, **options: object) -> None:
        super(kind, subclass).__init_subclass__(**options)  # type: ignore[arg-type]
        for old in renamed.keys() & vars(subclass).keys():
            if inspect.isfunction(getattr(kind, renamed[old], None)) and renamed[old] not in vars(subclass):
                setattr(subclass, renamed[old], vars(subclass)[old])

    kind.__init_subclass__ = classmethod(follow_overrides)  # type: ignore[assignment]


def _forwarding(name: str) -> property:
    return property(lambda self: getattr(self, name), lambda self, value: setattr(self, name, value))


def _with_old_arguments(function: Callable[..., Any], renamed: Mapping[str, str]) -> Callable[..., Any]:
    return _wrappers.setdefault((function, *renamed), _accepting(function, renamed))


_wrappers: dict[object, Callable[..., Any]] = {}  # so that a name gives the same object each time


def _accepting(function: Callable[..., Any], renamed: Mapping[str, str], kind: type = object) -> Callable[..., Any]:
    """Return the function so that it takes its arguments under their old names as well."""
    signature = inspect.signature(function)
    if function is Record.__init__ and issubclass(kind, Record):
        anywhere = inspect.Parameter.POSITIONAL_OR_KEYWORD
        optional = [inspect.Parameter(name, anywhere, default=field.default) for name, field in fields(kind).items()]
        signature = inspect.Signature([inspect.Parameter("self", anywhere), *optional])
    changed = {old: now for old, now in renamed.items() if now in signature.parameters}
    if not changed:
        return function

    @functools.wraps(function)
    def call(*values: object, **named: object) -> Any:
        under_new_names = {changed[name]: named.pop(name) for name in changed.keys() & named.keys()}
        return function(*values, **named | under_new_names)  # `dataclasses.replace` gives both

    before = {now: old for old, now in changed.items()}
    parameters = [each.replace(name=before.get(each.name, each.name)) for each in signature.parameters.values()]
    vars(call)["__signature__"] = signature.replace(parameters=parameters)
    return call
