"""The allow-list of globals, and which class implements which interface."""

from hermes_bwrap.display.gate_buffers import ProtocolError
from hermes_bwrap.display.wayland_gate import (
    extras,
    output,
    popups,
    seat,
    selection,
    shell,
    surfaces,
    text_input,
    toplevels,
)
from hermes_bwrap.display.wayland_gate.client import Client, Local, Notice, Resource, Shared
from hermes_bwrap.display.wayland_gate.protocol import INTERFACES

# Everything else that Weston has (screen capture, input methods, debugging) stays hidden and cannot be bound.
FROM_WESTON = (
    "wl_compositor",
    "wl_subcompositor",
    "wl_shm",
    "wl_seat",
    "wl_data_device_manager",
    "wp_viewporter",
    "wp_presentation",
    "xdg_wm_base",
)
FROM_GATE = (
    "wl_output",
    "wp_fractional_scale_manager_v1",
    "xdg_activation_v1",
    "xdg_toplevel_icon_manager_v1",
    "zxdg_decoration_manager_v1",
    selection.PRIMARY_MANAGER,
    text_input.MANAGER,
)
FIRST_GATE_NAME = 0x10000


class Refused(Notice):
    """Weston is about to end this connection."""

    untrusted_reason: str


class Display(Resource):
    """wl_display. It handles Weston's errors and deletions of objects."""

    def event_error(self, _object: int, _code: int, reason: str) -> None:
        self.client.pass_on()
        self.client.notices.append(Refused(reason))

    def event_delete_id(self, number: int) -> None:
        self.client.forget(number)


class Registry(Resource):
    """wl_registry. It offers only the globals on the allow-list, and refuses to bind any other."""

    most = 64

    def created(self) -> None:
        self._offered: dict[int, tuple[str, int]] = {}
        for name, interface in enumerate(FROM_GATE, FIRST_GATE_NAME):
            self._offer(name, interface, INTERFACES[interface].version)

    def event_global(self, name: int, interface: str, version: int) -> None:
        if interface in FROM_WESTON and all(interface != known for known, _ in self._offered.values()):
            self._offer(name, interface, min(version, INTERFACES[interface].version))

    event_global_remove = Resource.ignore  # none of those that are offered ever goes

    def request_bind(self, name: int, interface: str, version: int, number: int) -> None:
        offered_interface, offered_version = self._offered.get(name, ("", 0))
        if interface != offered_interface or not 1 <= version <= offered_version:
            raise ProtocolError(f"global {name} is not on offer as that interface and version")
        if not self.client.create(number, interface, version).local:
            self.client.pass_on()

    def _offer(self, name: int, interface: str, version: int) -> None:
        self._offered[name] = (interface, version)
        self.tell_app("global", name, interface, version)


KINDS: dict[str, type[Resource]] = {
    "wl_display": Display,
    "wl_registry": Registry,
    "wl_shm": surfaces.Memory,
    "wl_shm_pool": surfaces.Pool,
    "wl_buffer": surfaces.Buffer,
    "wl_surface": surfaces.Surface,
    "wp_viewporter": surfaces.Viewporter,
    "wp_viewport": surfaces.Viewport,
    "wl_output": output.Output,
    "wp_fractional_scale_manager_v1": Local,
    "wp_fractional_scale_v1": output.FractionalScale,
    "wl_pointer": seat.Pointer,
    "wl_keyboard": seat.Keyboard,
    "wl_touch": Local,
    "wl_data_source": selection.ClipboardSource,
    "wl_data_device": selection.ClipboardDevice,
    selection.PRIMARY_MANAGER: Local,
    "zwp_primary_selection_source_v1": selection.PrimarySource,
    "zwp_primary_selection_device_v1": selection.PrimaryDevice,
    text_input.MANAGER: Local,
    "zwp_text_input_v3": text_input.TextInput,
    "xdg_wm_base": shell.Shell,
    "xdg_surface": shell.ShellSurface,
    "xdg_toplevel": toplevels.Toplevel,
    "xdg_positioner": popups.Positioner,
    "xdg_popup": popups.Popup,
    "zxdg_decoration_manager_v1": extras.DecorationManager,
    "zxdg_toplevel_decoration_v1": extras.Decoration,
    "xdg_activation_v1": extras.Activation,
    "xdg_activation_token_v1": extras.ActivationToken,
    "xdg_toplevel_icon_manager_v1": extras.IconManager,
    "xdg_toplevel_icon_v1": extras.Icon,
}


def new_client(shared: Shared) -> Client:
    return Client(shared, KINDS)
