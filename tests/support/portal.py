"""The real xdg-desktop-portal, with GTK's backend or one of the test's own."""

import contextlib
import threading
import time

from jeepney import DBusAddress, HeaderFields, MessageType, message_bus, new_error, new_method_return, new_signal
from jeepney.io.blocking import open_dbus_connection

from tests.support.notices import Service

BACKEND = "org.freedesktop.impl.portal.desktop.test"
INTERFACES = "org.freedesktop.impl.portal.Screenshot;org.freedesktop.impl.portal.Access;"


def start_portal(bus, backend, interfaces):
    desktop = bus.desktop
    (desktop.folder / "test.portal").write_text(f"[portal]\nDBusName={backend}\nInterfaces={interfaces}\nUseIn=test\n")
    (desktop.folder / "portals.conf").write_text("[preferred]\ndefault=test\n")
    own = {"XDG_DESKTOP_PORTAL_DIR": str(desktop.folder), "XDG_CURRENT_DESKTOP": "test"}
    desktop.spawn("/usr/libexec/xdg-permission-store")
    bus.await_name("org.freedesktop.impl.portal.PermissionStore")
    portal = desktop.spawn("/usr/libexec/xdg-desktop-portal", env=desktop.env | own)
    bus.await_name("org.freedesktop.portal.Desktop")
    return portal


def start_gtk_portal(bus):
    backend = "org.freedesktop.impl.portal.desktop.gtk"
    bus.desktop.spawn("/usr/libexec/xdg-desktop-portal-gtk", env=bus.desktop.env | {"NO_AT_BRIDGE": "1"})
    bus.await_name(backend)
    return start_portal(bus, backend, "org.freedesktop.impl.portal.FileChooser;")


class Chooser:
    """A portal that shows nothing, and answers each dialog with `paths` after `seconds`."""

    def __init__(self, bus):
        self.paths, self.seconds = [], 0
        self.service = Service(bus, "org.freedesktop.portal.Desktop", OpenFile=self._answer, SaveFile=self._answer)

    def _answer(self, call):
        time.sleep(self.seconds)
        self.answered_at = time.time()
        request = DBusAddress("/request", interface="org.freedesktop.portal.Request")
        results = {"uris": ("as", [path.as_uri() for path in self.paths])}
        return [new_method_return(call, "o", ("/request",)), new_signal(request, "Response", "ua{sv}", (0, results))]


class Portal:
    """Each request is answered with `status` and the path `file`."""

    def __init__(self, bus, file):
        self.file, self.status, self.requests = file, 0, 0
        desktop = bus.desktop
        connection = open_dbus_connection(desktop.env["DBUS_SESSION_BUS_ADDRESS"])
        connection.send_and_get_reply(message_bus.RequestName(BACKEND))
        threading.Thread(target=self._serve, args=(connection,), daemon=True).start()
        start_portal(bus, BACKEND, INTERFACES)

    def _serve(self, connection):
        with connection, contextlib.suppress(OSError):  # until the bus ends
            while message := connection.receive():
                if message.header.message_type == MessageType.method_call:
                    connection.send(self._answer(message))

    def _answer(self, call):
        match call.header.fields[HeaderFields.member]:
            case "GetAll":
                return new_method_return(call, "a{sv}", ({"version": ("u", 2)},))
            case "AccessDialog":
                return new_method_return(call, "ua{sv}", (0, {}))
            case "Screenshot":
                self.requests += 1
                return new_method_return(call, "ua{sv}", (self.status, {"uri": ("s", self.file.as_uri())}))
        return new_error(call, "org.freedesktop.DBus.Error.UnknownMethod")
