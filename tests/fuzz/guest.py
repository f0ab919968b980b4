"""What the launcher reads from a sandbox, and the D-Bus that the guest reads from the app."""

import asyncio
import contextlib
import io
import json
import re
from unittest import mock
from urllib.parse import parse_qs, urlsplit

from jeepney import DBusAddress, Parser, new_method_call
from PIL import Image

from hermes_bwrap.agents.hermes import config_files, token_check
from hermes_bwrap.desktop import app_metadata, app_notifications, links, uri_list, urls
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import diagnosis, logs
from hermes_bwrap.permissions.handover import dialogs
from hermes_bwrap.sandbox.bwrap import Sandbox
from hermes_bwrap.sandbox.guest import file_chooser, notification_bus, session_bus
from tests.fuzz.target import MANY, TURN, Target, cut, scratch, stretched

TOKEN = "0123456789abcdef" * 4
OBEYED = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")  # by a terminal or a desktop


class Wire(contextlib.AbstractContextManager):
    """Stands in for a socket whose peer has sent `data`."""

    def __init__(self, data):
        self._data, self._reads, self.sent = data, cut(data), []

    def __exit__(self, *_):
        pass

    def gettimeout(self):
        return 0

    def recv(self, most):
        read = self._reads.pop(0) if self._reads else b""
        self._reads[:0] = [read[most:]] if read[most:] else []
        return read[:most]

    def send(self, data):
        self.sent.append(data)
        return len(data)

    sendall = send

    def makefile(self, _mode):
        return io.BufferedReader(io.BytesIO(self._data))


def ready_word(data):
    sandbox = Sandbox.__new__(Sandbox)
    sandbox._control = mock.Mock(recv=lambda most: data[:most])  # one packet
    assert sandbox.is_ready() == (data == b"ready")


def link(data):
    try:
        checked = urls.check(stretched(data))
    except urls.Refused as reason:
        assert str(reason).isprintable()
        return
    assert re.fullmatch(r"(https?://|mailto:)[!#%&(-;=?-\[\]_a-z~]*", checked.url), "nothing that a shell obeys"
    parts = urlsplit(checked.url)
    if checked.is_mail:
        assert parse_qs(parts.query).keys() <= {"cc", "bcc", "subject", "body"} and len(checked.destinations) <= 5
    else:
        assert (parts.netloc,) == checked.destinations, "the host that is shown is the one that is opened"
    if len(checked.url) <= urls.MAX_BYTES:
        assert urls.check(checked.url.encode()).url == checked.url
    summary, body = links.question(checked, "app")
    assert summary.isprintable() and len(summary + body) < 700 and not OBEYED.search(body)


def notification(data):
    with mock.patch.object(app_notifications.bus_async, "call", return_value=None) as call:
        asyncio.run(app_notifications.AppNotifications("app").serve(Wire(stretched(data))))
    summary, body = call.call_args.args[7:9]
    assert summary.startswith("[sandboxed] app: ") and len(summary) < 200 and len(body) <= 2000
    assert not OBEYED.search(summary + body) and len((summary + body).splitlines()) == 1
    assert "<" not in body and not re.search(r"(?<!\u2060):/|mailto:|www\.", f"{summary} {body}".lower())


def log(data):
    file = scratch() / "app.log"
    file.unlink(missing_ok=True)
    with logs.Log(file, TOKEN) as written:
        for piece in cut(stretched(data)):
            written.take(piece)
            assert len(written._unfinished) <= logs.MAX_LINE_BYTES
    error = diagnosis.died("the app", len(data) % 256, file, written.tail())
    for text in (file.read_bytes().decode(), error.log, str(error)):
        assert TOKEN not in text and not OBEYED.search(text)
    assert len(error.log) <= 12 * 401 and len(str(error)) < 300 + len(str(file))


def name_and_icon(data):
    name, icon = app_metadata.checked(data := stretched(data))
    assert len(name) <= 60 and name.isprintable()
    if icon:
        picture = Image.open(io.BytesIO(icon))
        assert max(picture.size) <= 256 and data.endswith(b"%d %d\n" % picture.size + picture.tobytes())


def token_answers(data):
    answers = [*stretched(data).split(TURN), b"", b""][:3]
    enforced = all(
        answer[:12] in (b"HTTP/1.0 " + status, b"HTTP/1.1 " + status)
        for answer, status in zip(answers, (b"200", b"401", b"401"), strict=True)
    )
    try:
        asyncio.run(token_check.check_enforced(map(Wire, answers).__next__, TOKEN))
    except LaunchError as error:
        assert not enforced and str(error).isprintable() and len(str(error)) < 300
    else:
        assert enforced


def agent_settings(data):
    (folder := scratch() / ".hermes").mkdir(exist_ok=True)
    config, _, variables = stretched(data).partition(TURN)
    (folder / "config.yaml").write_bytes(config)
    (folder / ".env").write_bytes(variables)
    for key, value in config_files.terminal_settings(folder.parent).items():
        assert key in ("backend", "ssh_host", "ssh_port") and value.isprintable() and len(value) <= 255


def dbus(data):
    connection = Wire(data)
    services = {
        _SERVER: lambda call, _: notification_bus.answer(call, "notifications"),
        _PORTAL: lambda call, caller: file_chooser.answer(call, caller, "dialogs"),
    }
    with (
        mock.patch.object(session_bus, "ask_launcher", return_value=b"file:///a\r\n") as ask,
        mock.patch.object(session_bus, "services", services),
        mock.patch.object(session_bus._thread, "start_new_thread", lambda work, _: work()),
    ):
        session_bus.serve(connection.makefile("rb"), connection.sendall)
    for (launcher, request), _ in ask.call_args_list:
        assert launcher == "dialogs" or len(request) <= app_notifications.MAX_BYTES
        dialog_request(request)
    for reply in connection.sent:
        assert not reply.startswith(b"l") or len(Parser().feed(reply)) == 1


def dialog_request(data):
    try:
        dialog = dialogs.parse(stretched(data)[: dialogs.MOST_BYTES], "app")
    except ValueError:
        return
    assert dialog.title.startswith("[sandboxed] app: ") and "/" not in dialog.name and dialog.name[:1] != "."
    patterns = [text for name, rules in dialog.filters for text in (name, *(pattern for _, pattern in rules))]
    assert all(patterns) and not OBEYED.search("".join([dialog.title, dialog.name, dialog.folder, *patterns]))
    new_method_call(DBusAddress("/", _PORTAL), "M", "sa(sa(us))", (dialog.title, list(dialog.filters))).serialise(1)


def file_list(data):
    found = uri_list.parse(stretched(data))
    assert all(path.startswith("/") and "\0" not in path for path in found.paths)
    assert not OBEYED.search("".join(found.foreign))
    assert not any(link.lower().startswith(b"file:") for link in found.links), "it would reach the app unchecked"
    assert uri_list.parse(uri_list.serialise(found.paths, found.links)) == (found.paths, found.links, [])


def _call(service, member, *content):
    message = new_method_call(DBusAddress("/", service, service), member, *content)
    return b"\0AUTH EXTERNAL\r\nDATA\r\nBEGIN\r\n" + message.serialise(serial=1)


_BUS, _SERVER, _PORTAL = session_bus.BUS, notification_bus.SERVICE, file_chooser.SERVICE
_TEXT = [
    *(
        each.encode()
        for each in ("\u202e", "\u2028", "\x9b", "\x1b[", "\u200d", "\n", "\0", "\u017f", "\u3002", "\uff0f")
    ),
    *(MANY + b"\x1c", MANY + b"\xff", TURN),
]
_LINKS = [
    *(b"https://B\xc3\xbccher.test:8443/a b?c='$d'#e", b"http://[::ffff:10.0.0.1]/", b"http://10.0.0.1", b"file:///a"),
    b"mailto:a@b.test,c+d@e.test?cc=f@g.test&subject=%C3%BC&body=a%0D%0Ab%09",
]
_LOGS = [
    f"\x1b[31m{TOKEN[:9]}\x1b[0m{TOKEN[9:]}\r\n{TOKEN}\x07".encode(),
    b"x" + MANY + b"\x1c" + TOKEN.encode(),
    b"error while loading shared libraries: libnss3.so: no\nbwrap: Unknown option\n",
]
_SETTINGS = [
    b"terminal:\n  backend: ssh\n  ssh_host: 'a.test' # x\n" + TURN + b"export TERMINAL_SSH_PORT=22\n",
    b'{"terminal": {"backend": "docker", "x": {}}}',
]
_OPTIONS = {
    "handle_token": ("s", "a_1"),
    "multiple": ("b", True),
    "current_name": ("s", "a.txt"),
    "current_folder": ("ay", b"/a\0"),
    "filters": ("a(sa(us))", [("Text", [(0, "*.txt"), (1, "text/plain")])]),
}
_CALLS = [
    *(_call(_BUS, member) for member in ("Hello", "ListNames", "Other")),
    *(_call(_BUS, member, "s", (_SERVER,)) for member in ("GetNameOwner", "NameHasOwner", "StartServiceByName")),
    *(_call(_SERVER, member) for member in ("GetCapabilities", "GetServerInformation", "CloseNotification")),
    _call(_SERVER, "Notify", "susssasa{sv}i", ("app", 0, "", "title", "body", [], {}, -1)),
    _call(_PORTAL, "Get", "ss", (file_chooser.INTERFACE, "version")),
    _call(_PORTAL, "GetAll", "s", (file_chooser.INTERFACE,)),
    *(_call(_PORTAL, member, "ssa{sv}", ("", "Title", _OPTIONS)) for member in ("OpenFile", "SaveFile")),
]
_FILES = b"# a\r\nfile:///a%20b%FF\r\nFILE://localhost/c d\nfile:/e\nfile://f.test/g\nhttps://h.test/\nsmb://i\0"

TARGETS = [
    Target(ready_word, [b"ready"]),
    Target(link, _LINKS, [*_TEXT, b"@", b"%", b"xn--", b"0x", b"&attach=", b"&bcc=", b".local", b"\\"]),
    Target(notification, ["Title\n\u202e\0<a href='https://www.a.test'>mailto:a</a>".encode()], _TEXT),
    Target(log, _LOGS, [*_TEXT, TOKEN.encode(), b"No usable sandbox", b"No space left on device", b"uid map"]),
    Target(name_and_icon, [json.dumps(" An\u202e\napp ").encode() + b"\n2 1\n12345678"], [*_TEXT, b"\\ud800", b"75 "]),
    Target(token_answers, [TURN.join(b"HTTP/1.1 %d No\r\n\r\n" % status for status in (200, 401, 401))], [b"200"]),
    Target(agent_settings, _SETTINGS, [*_TEXT, b"\xff\xfe", b"terminal:", b"TERMINAL_ENV="]),
    Target(dbus, _CALLS, [b"AUTH", b"\1u\0", b"\1g\0", b"\1y\0", b"\xff\xff\xff\xff"]),
    Target(dialog_request, [b"save\x001\0Title\0/a/../b\0../.c\0Text\n0*.txt\n1text/plain"], [*_TEXT, b"open"]),
    Target(file_list, [_FILES], [*_TEXT, b"%00", b"%2", b"file:", b"//"]),
]
