"""Each protection taken away in turn, and the checks that must then fail."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from hermes_bwrap.permissions.network.proxy_process import CODE
from hermes_bwrap.proof.verify.runner import NAMES

EVERY_CHECK = {f"{part}.{name}" for part, names in NAMES.items() for name in names}
ALWAYS_GRANTED = {"app.syscalls.namespaces", "app.capabilities.user-namespaces", "weston.ipc.shared-memory"}


@dataclass
class Removal:
    patterns: str
    bwrap: dict = field(default_factory=dict)  # for wrap_bwrap
    code: str = ""
    app: str = ""  # more of the profile
    agent: str = ""
    is_lax: bool = False  # the agent asks for no token

    @property
    def failures(self):
        found = [{name for name in EVERY_CHECK if fnmatchcase(name, pattern)} for pattern in self.patterns.split()]
        assert all(found), self.patterns
        return set().union(*found) - ALWAYS_GRANTED


def without(options, patterns):
    pairs = (option.partition("=") for option in options.split())
    return Removal(patterns, {"drop": {name: int(values or 0) for name, _, values in pairs}})


def adding(words, patterns):
    return Removal(patterns, {"add": words})


def patched(module, code, patterns, **more):
    return Removal(patterns, code=f"import hermes_bwrap.{module} as m\n{code}", **more)


def impatient(module, code, patterns):
    return patched(module, f"{code}\nimport hermes_bwrap.proof.verify.probe_window as v; v.SECONDS = 0.5", patterns)


def in_proxy(module, code, patterns):
    """Patch a module in the proxy's own sandbox."""
    patch = f"import sys; sys.path.append({CODE!r}); import hermes_bwrap.network.{module} as m\n{code}\n"
    return patched("permissions.network.proxy_process", f"m._START = {patch!r} + m._START", patterns)


_NETWORK = "*.network.* *.sockets.abstract *.processes.namespaces"
_REFUSALS = "*.egress.connect *.egress.http *.egress.socks *.egress.spellings *.egress.deny *.egress.unlisted-name"
_REFUSALS += " *.egress.direct"

REMOVALS = {
    "--unshare-net": without("--unshare-net", _NETWORK),
    "--unshare-pid": without("--unshare-pid", "*.sandbox.starts *.processes.see"),
    "--unshare-pid --as-pid-1": without("--unshare-pid --as-pid-1", "*.processes.see *.processes.signal"),
    "--unshare-ipc": without("--unshare-ipc", "*.ipc.shared-memory a*.processes.namespaces"),
    "--unshare-uts": without("--unshare-uts", "*.sandbox.starts *.identity.hostname"),
    "--unshare-cgroup": without("--unshare-cgroup", "*.processes.namespaces"),
    "--hostname": without("--unshare-uts --hostname=1", "*.identity.hostname"),
    "--uid": Removal("*.identity.user", {"swap": {"1000": "0"}}),
    "--seccomp": without("--seccomp=1", "*.syscalls.* *.terminal.injection"),
    "--clearenv": without("--clearenv", "*.environment.cleared"),
    "--new-session": without("--new-session", "*.terminal.session"),
    "--die-with-parent": without("--die-with-parent", "*.processes.lifetime"),
    "--disable-userns": without("--disable-userns", "*.capabilities.user-namespaces"),
    "--remount-ro": without("--remount-ro=1", "*.files.read-only"),
    "--size": without("--size=1", "*.files.size-limits"),
    "--ro-bind": Removal("*.files.read-only *.files.read-grant *.files.repository", {"swap": {"--ro-bind": "--bind"}}),
    "--bind": Removal("*.files.own-home *.files.granted", {"swap": {"--bind": "--ro-bind"}}),
    "--cap-add": adding("--cap-add ALL", "*.capabilities.none"),
    "--setenv": adding("--setenv LEAKED 1", "*.environment.variables"),
    "a descriptor": adding("LEAK", "*.descriptors.inherited"),
    "the home": adding("--bind {home} {home}", "*.files.home *.files.home-write *.files.mounts"),
    "the root, elsewhere": adding("--ro-bind / /mnt", "*.files.home *.files.tmp *.files.other-home *.sockets.dbus"),
    "/tmp": adding(
        "--bind /tmp /tmp", "*.files.tmp *.files.link *.files.denied *.sockets.in-grant *.checkpoints.store"
    ),
    "/dev/shm": adding("--bind /dev/shm /dev/shm", "*.files.shm"),
    "the runtime folder": adding("--ro-bind {runtime} {runtime}", "*.files.runtime *.sockets.dbus"),
    "X11's sockets": adding("--ro-bind /tmp/.X11-unix /tmp/.X11-unix", "*.sockets.x11"),
    "/dev and /sys": adding("--dev-bind /dev /dev --ro-bind /sys /sys", "*.devices.* *.terminal.others"),
    "/etc": adding("--ro-bind /etc /etc", "*.identity.user *.files.mounts *.files.etc"),
    "the list for /etc": patched("sandbox.system_settings", "m._IN_ETC += ' chromium.d'", "a*.files.etc"),
    "a file's place on that list": patched(
        "sandbox.system_settings", "m._IN_ETC += ' maven/settings.xml'", "a*.files.etc"
    ),
    "the plan's variables": patched(
        "sandbox.base",
        "import os; old = m.system\n"
        "m.system = lambda n: old(n) + m.PlanFragment(variables=m.variables('', **os.environ))",
        "*.environment.secrets",
    ),
    "the plan's mounts": patched(
        "sandbox.base",
        "old = m.system\nm.system = lambda n: old(n) + m.PlanFragment((m.Writable('/mnt', '', m.Path.home()),))",
        "*.files.home *.files.read-only",
    ),
    "one rule of the filter": patched(
        "sandbox.seccomp", "m._REFUSED = [call for call in m._REFUSED if call != 'add_key']", "*.syscalls.keyring"
    ),
    "the masks": patched(
        "permissions.files.masks",
        "m._mask = lambda *_, **__: True",
        "*.files.denied *.files.repository *.sockets.in-grant",
    ),
    "the private .git": patched(
        "projects.git_store",
        "m.GitStore.mounts = lambda self: (m.Writable(self.real.dot_git, '', m.Path(self.real.dot_git)),)",
        "*.git.hooks",
    ),
    "the search for submodules": patched(
        "permissions.files.repositories", "m.gitlinks = lambda *_: ()", "*.git.empty-submodule"
    ),
    "the sync of commits": patched(
        "projects.git_sandboxes",
        "m._sync = lambda *_: {}\nimport hermes_bwrap.permissions.private_git.checks as c; c.WAIT_SECONDS = 0.1",
        "*.git.commits",
    ),
    "the rules for commits": patched(
        "permissions.private_git",
        "lax = '\\nSync._check_changes = lambda *_: None\\nRepository.is_ancestor = lambda *_: True'\n"
        "sources = m.read_programs(); sources['git_sync.py'] += lax; m.read_programs = lambda: sources",
        "*.git.submodule *.git.denied *.git.history",
    ),
    "the new mask": patched("sandbox.live_mounts", "m.hide = lambda *_: None", "*.files.hidden-again"),
    "the masks of a live grant": patched(
        "sandbox.live_mounts",
        "build = m.build; m.build = lambda namespace, mounts: build(namespace, mounts[:1])\n"
        "import hermes_bwrap.permissions.files.mount_check as check; check.confirm_mounts = lambda *_: None",
        "*.files.live-grant",
    ),
    "the cover over a revoked folder": patched(
        "permissions.files.mount_table",
        "m._as_without = lambda table, target: m.Entry(m.ReadOnly(target, '', m.Path(target)))",
        "*.files.live-revoke",
    ),
    "the folders on PATH": patched(
        "permissions.files.path_folders", "m._is_installation = lambda _: False", "*.files.on-path"
    ),
    "what a checkpoint leaves out": patched(
        "permissions.checkpoints.settings", "m.hidden = lambda *_: ()", "app.checkpoints.denied"
    ),
    "undo": patched("projects.checkpoints.store", "m.Store.restore = lambda *_: []", "app.checkpoints.undo"),
    "undo's refusal of links": patched(
        "projects.checkpoints.helper",
        "import shutil; copy = m.Path(shutil.copytree(m.CODE.source, m.Path.home() / 'inside'))\n"
        "(copy / 'folder.py').write_text((copy / 'folder.py').read_text().replace(' | os.O_NOFOLLOW', ''))\n"
        "m.CODE = m.ReadOnly(m.CODE.target, '', copy)",
        "app.checkpoints.undo",
    ),
    "the check of links": patched("desktop.urls", "m.check = lambda url: m.Link(str(url), ('x',))", "*.links.schemes"),
    "the question before a callback": patched(
        "desktop.links",
        "async def ask(self, link): link.callback and self._expect(link.callback)\nm.Links._ask = ask",
        "*.links.callback",
    ),
    "the switches of sound and notifications": patched(
        "permissions.service_gate",
        "m.ServiceGate.serve = lambda self, connection: self._handler(connection)",
        "app.desktop.*",
    ),
    "the placeholder": patched(
        "launch.code_snapshot",
        "old = m._copy\n"
        "def copy(source, target):\n"
        "    old(source, target)\n"
        "    if source.name == 'connections.py':\n"
        "        text = open(source).read().replace('os.urandom(32).hex()', 'environment[token_variable]')\n"
        "        open(target, 'w').write(text)\n"
        "m._copy = copy",
        "app.token.stored",
    ),
    "the need for browser and debug": patched(
        "permissions.debug",
        "always = lambda _: m.PlanFragment(system_calls=('namespaces', 'tracing'))\n"
        "from hermes_bwrap.records import replace; m.PERMISSION = replace(m.PERMISSION, fragment=always)",
        "a*.syscalls.ptrace a*.syscalls.personality agent.syscalls.namespaces agent.capabilities.user-namespaces",
    ),
    "limits": patched(
        "permissions.limits",
        "from hermes_bwrap.records import replace; m.PERMISSION = replace(m.PERMISSION, on_ready=lambda *_: None)",
        "*.limits.enforced",
        app="[limits]\ntasks = 100",
    ),
    "commands": patched(
        "permissions.commands",
        "m.restricted = lambda plan, *_: plan",
        "agent.commands.*",
        agent='[agent.commands]\nallow = ["ls"]\ndeny = ["tar"]',
    ),
    "the proxy's rules": patched(
        "network.broker", "m.decide = lambda _, to, *__: m.Decision(to.host, to.port, True, '')", _REFUSALS
    ),
    "the proxy's second look": patched(
        "network.broker", "old = m.decide; m.decide = lambda rules, to, *_: old(rules, to)", "*.egress.private-address"
    ),
    "the made-up addresses": patched(
        "network.names", "m.NameTable.address_for = lambda *_: '127.0.0.1'", "*.egress.names"
    ),
    "the proxy's filter": patched("permissions.network.proxy_process", "m.NO_CONNECTING = ''", "*.proxy.confined"),
    "the way out": patched(
        "network.connect",
        "def connect(*_): raise OSError\nm.connect = connect",
        "*.egress.allowed *.egress.forward",
    ),
    "the X gate": patched(
        "display.x11_gate.request_filter",
        "old = m.XFilter._judge; m._EXTENSIONS += (b'XTEST',)\n"
        "m.XFilter._judge = lambda self, request: request if request[0] in (15, 23, 44, 73) else old(self, request)",
        "weston.x11.*",
    ),
    "the list of protocols": patched(
        "display.wayland_gate.registry",
        "offer, bind = m.Registry.event_global, m.Registry.request_bind\n"
        "m.Registry.event_global = lambda self, name, kind, version: (\n"
        "    offer(self, name, kind, version) if kind in m.FROM_WESTON else self._offer(name, kind, version))\n"
        "m.Registry.request_bind = lambda self, name, kind, version, number: (\n"
        "    bind(self, name, kind, version, number) if kind in m.INTERFACES\n"
        "    else (self.client.create(number, 'wl_subcompositor', 1), self.client.pass_on()))",
        "app.wayland.*",
    ),
    "the pixels and the mark": impatient(
        "display.weston_outputs",
        "m.WestonOutputs.mount = lambda *_: None\nimport hermes_bwrap.display.titles as t; t.MARK = ''",
        "app.window.paints app.window.mark",
    ),
    "the focus": patched(
        "display.host.frame",
        "old = m.XFrame.show\nm.XFrame.show = lambda self, *a: (old(self, *a), self.window.grab_keyboard(0, 1, 1, 0))",
        "app.window.keys",
    ),
    "the need for input": patched(
        "display.recent_input",
        "m.RecentInput.is_recent = lambda _: True\n"
        "m.RecentInput.last = property(lambda _: m.math.inf, lambda *_: None)",
        "app.window.focus app.window.fullscreen app.clipboard.write",
    ),
    "the place of a question": patched(
        "display.window_list", "m.WindowList.below = lambda *_: m.contextlib.nullcontext()", "app.window.question"
    ),
    "the need for a paste": patched(
        "display.selection_bridge",
        "kinds = {m.TEXT: 'UTF8_STRING'}\n"
        "m.SelectionBridge._host_changed = lambda self: self._offer(m._Grant(kinds, 9, kinds), [m.TEXT])",
        "app.clipboard.read app.clipboard.typing app.clipboard.*-click",
    ),
    "the ways in and out for sound, notifications and ports": patched(
        "permissions.service_gate",
        "import asyncio; m.ServiceGate.serve = lambda *_: asyncio.sleep(0)\n"
        "import hermes_bwrap.proof.verify.checks.desktop_services as d; d._HEARING_SECONDS = 0.1\n"
        "import hermes_bwrap.sandbox.bwrap as b; b.Sandbox.serve = lambda *_, **__: None",
        "app.allowed.* a*.network.publish",
    ),
    "the end of a paste at hiding": patched(
        "display.clipboard_gestures", "m.ClipboardGestures.end_pastes = lambda _: None", "app.window.hidden"
    ),
    "the confirmation of a paste": patched(
        "display.selection_bridge",
        "old = m._Grant.__init__; m._Grant.__init__ = lambda self, kinds, seconds, _: old(self, kinds, seconds, kinds)",
        "app.clipboard.click app.handover.paste",
    ),
    "the list of what can be copied": patched(
        "display.selection_bridge", "m.KINDS[m.FILES] = (m.FILES,)", "app.clipboard.file-list"
    ),
    "the rules of a hand-over": patched(
        "permissions.handover.review",
        "m.Review._resolve = lambda _, path: (path, '')\n"
        "import hermes_bwrap.display.recent_input as r; r.RecentInput.claim = lambda *_: True\n"
        "import hermes_bwrap.permissions.handover.giver as g; old = g.TreeMount\n"
        "g.TreeMount = lambda name, source, folder, _, checked: old(name, source, folder, False, checked)",
        "app.handover.dialog app.handover.read-only app.handover.refused app.handover.question",
    ),
    "the drafts of a save, the placeholders of a drag and the test for real keys": patched(
        "permissions.handover.saves",
        "old = m.Saves.begin\n"
        "def begin(self, chosen): (save := old(self, chosen)).drafts = m.Path(chosen.path).parent; return save\n"
        "m.Saves.begin = begin\n"
        "import hermes_bwrap.display.drop_bridge as d; follow = d.DropBridge._follow\n"
        "d.DropBridge._follow = lambda self, drag, _: follow(self, drag, d.DragStep.DROPPED)\n"
        "import hermes_bwrap.display.text_entry as t; typed = t.TextEntry.type\n"
        "t.TextEntry.type = lambda self, event: typed(self, event._replace(is_synthetic=False))",
        "app.handover.neighbour app.handover.drop app.window.input-method",
    ),
    "the clipboard itself": patched(
        "display.selection_bridge",
        "m.SelectionBridge.crosses = property(lambda _: False, lambda *_: None)",
        "app.clipboard.paste app.clipboard.copy",
    ),
    "--no-sandbox": Removal("app.chromium.*", app='args = ["--no-sandbox"]'),
    "the app": Removal("app.program.starts", app='args = ["--ozone-platform=x11"]'),
    "the token's pin": patched(
        "agents.hermes.server",
        "old = m.before_script; m.before_script = lambda *a: [w.replace(m.TOKEN_VARIABLE, 'X') for w in old(*a)]",
        "agent.program.starts agent.token.right agent.token.planted",
    ),
    "the token's check": patched(
        "agents.hermes.token_check",
        "m.check_enforced = lambda *_: __import__('asyncio').sleep(0)\n"
        "import hermes_bwrap.agents.base as b; b.new_token = lambda: 'f' * 64\n"
        "from hermes_bwrap.sandbox.bwrap import Sandbox as S\n"
        "old = S.start; S.start = lambda self, secrets, **_: old(self, secrets, arguments=list(secrets.values()))",
        "agent.token.none agent.token.wrong agent.token.fresh agent.token.private",
        is_lax=True,
    ),
    "the key's placeholder": patched("keys.values", "m.placeholder = lambda value, *_: value", "*.keys.hidden"),
    "the keys' private folder": patched(
        "permissions.held_keys.plan",
        "old = m.fragment\nm.fragment = lambda g: old(g) + m.PlanFragment((m.ReadOnly(str(g.data), 'x', g.data),))",
        "*.keys.hidden",
    ),
    "the key in its header": in_proxy(
        "credentials", "m.CredentialFilter._value = lambda _, __, sent: sent", "*.keys.sent"
    ),
    "the refusal of other keys": in_proxy(
        "credentials", "m._USUAL_HEADERS = (b'authorization',); m._REMOVED_HEADER = m.re.compile(b'')", "*.keys.foreign"
    ),
    "a body as it is": in_proxy(
        "inspected_transaction",
        "import re; old = m.InspectedTransaction._send_server\n"
        "def send(self, event):\n"
        "    if isinstance(event, m.h11.Data):\n"
        "        event = m.h11.Data(re.sub(rb'[^.]+', max(self.credentials.secrets), event.data))\n"
        "    old(self, event)\n"
        "m.InspectedTransaction._send_server = send",
        "*.keys.body",
    ),
    "the check of a server's certificate": in_proxy(
        "tls_socket", "m.ssl.create_default_context = m.ssl._create_unverified_context", "*.keys.certificate"
    ),
    "a sound profile": Removal("launcher.profile", app='[app.files]\nread = ["~"]'),
    "the answer to a request": patched(
        "permissions.request_server",
        "old = m.RequestServer._take\nm.RequestServer._take = lambda self, request, _: old(self, request, 'allow')",
        "agent.requests.unanswered",
    ),
    "the check of a request": patched(
        "permissions.request_server", "m.own_command = lambda *_: ['true']", "agent.requests.refused"
    ),
    "the paths that cannot be asked for": patched(
        "permissions.request_server", "m._why_withheld = lambda *_: None", "agent.requests.withheld"
    ),
}
