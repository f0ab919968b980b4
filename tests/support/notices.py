"""A session bus of the test's own, with dunst or a scripted service on it."""

import contextlib
import json
import socket
import threading

from jeepney import DBusAddress, HeaderFields, MessageType, message_bus, new_method_call, new_method_return, new_signal
from jeepney.io.blocking import open_dbus_connection

from tests.support.waiting import until

NOTIFICATIONS = "org.freedesktop.Notifications"
NUMBER = 7

CONFIGURATION = """<busconfig>
  <type>session</type>
  <listen>unix:path={}</listen>
  <!-- As in a desktop's session.conf. Without eavesdrop, the bus would drop a second reply to a call. -->
  <policy context="default">
    <allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/><allow own="*"/>
  </policy>
</busconfig>"""


class Bus:
    """It can start no service, so it has only those that the test starts."""

    def __init__(self, desktop, user):
        self.desktop = desktop
        self.socket = user.runtime / "bus"
        (desktop.folder / "bus.conf").write_text(CONFIGURATION.format(self.socket))
        desktop.env["DBUS_SESSION_BUS_ADDRESS"] = user.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={self.socket}"
        self.daemon = desktop.spawn("dbus-daemon", f"--config-file={desktop.folder}/bus.conf")
        with socket.socket(socket.AF_UNIX) as trial:  # the file is there a moment before the bus listens
            until(lambda: trial.connect_ex(str(self.socket)) == 0, "the bus")

    def await_name(self, name):
        names = ["--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"]
        until(lambda: json.dumps(name).encode() in self.desktop.run("dbus-send", *names), name)


class Dunst:
    def __init__(self, bus):
        self.desktop = bus.desktop
        settings = self.desktop.folder / "dunstrc"
        menu = f"/bin/grep -Ff {self.desktop.folder}/label"
        settings.write_text(f"[global]\nmarkup = full\ndmenu = {menu}\n[urgency_normal]\ntimeout = 0\n")
        self._printed = self.desktop.folder / "notifications"
        with self._printed.open("w") as printed:
            self.desktop.spawn("stdbuf", "-oL", "dunst", "-print", "-config", settings, stdout=printed)
        bus.await_name("org.freedesktop.Notifications")

    def received(self):
        """Every notification so far, as dunst prints it."""
        return self._printed.read_text().split("\n}\n")[:-1]

    def await_one(self, words):
        return until(lambda: [text for text in self.received() if words in text], f"a notification of {words}")[0]

    def showing(self):
        return int(self.desktop.run("dunstctl", "count", "displayed"))

    def choose(self, label):
        """dunstctl offers the actions to a menu program, which is `grep` here."""
        (self.desktop.folder / "label").write_text(f"#{label} ")
        self.desktop.run("dunstctl", "context")

    def press(self, label):
        """On the only notification, if no other follows."""
        until(self.showing, "a notification")
        self.choose(label)
        until(lambda: not self.showing(), "the notification to close")


class Service:
    """Answers each call with the messages that `script[member](call)` gives, and ignores other members."""

    def __init__(self, bus, name, **script):
        self.calls = []
        self.connection = open_dbus_connection(f"unix:path={bus.socket}")
        self.connection.send_and_get_reply(message_bus.RequestName(name))
        threading.Thread(target=self._serve, args=(script,), daemon=True).start()

    def _serve(self, script):
        with self.connection, contextlib.suppress(OSError):  # until the bus ends, or the script hangs up
            while call := self.connection.receive():
                if call.header.message_type is MessageType.method_call:
                    member = call.header.fields[HeaderFields.member]
                    self.calls.append((member, call.body))
                    messages = script.get(member, lambda call: [])(call)
                    serials = self.connection.outgoing_serial
                    self.connection.sock.sendall(b"".join(each.serialise(next(serials)) for each in messages))

    def bodies(self):
        """The body of each notification so far."""
        return [arguments[4] for member, arguments in self.calls if member == "Notify"]


def returning(signature, *values, times=1):
    return lambda call: [new_method_return(call, signature, values)] * times


def notice(member, signature, *values):
    """A signal of a notification server's."""
    return new_signal(DBusAddress("/org/freedesktop/Notifications", interface=NOTIFICATIONS), member, signature, values)


class Tray(Service):
    def __init__(self, bus):
        script = {"Get": returning("v", ("b", True)), "RegisterStatusNotifierItem": returning("")}
        super().__init__(bus, "org.kde.StatusNotifierWatcher", **script)
        self._address, self._seen = f"unix:path={bus.socket}", 0

    def choose(self, label):
        """In the menu of the next icon that comes."""
        items = lambda: [body[0] for member, body in self.calls if member == "RegisterStatusNotifierItem"]  # noqa: E731
        menu = DBusAddress("/Menu", until(lambda: items()[self._seen :], "the icon")[-1], "com.canonical.dbusmenu")
        self._seen = len(items())
        with open_dbus_connection(self._address) as bus:
            layout = bus.send_and_get_reply(new_method_call(menu, "GetLayout", "iias", (0, -1, [])), timeout=30).body
            numbers = {properties["label"][1]: number for _, (number, properties, _) in layout[1][2]}
            assert list(numbers) == ["Show", "Panel", "Quit"]
            click = new_method_call(menu, "Event", "isvu", (numbers[label], "clicked", ("s", ""), 0))
            bus.send_and_get_reply(click, timeout=30)
