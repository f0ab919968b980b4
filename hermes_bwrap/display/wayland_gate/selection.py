"""The selections and drops from other windows, which the gate keeps from Weston. Drags within the app are Weston's."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from hermes_bwrap.display.gate_buffers import Descriptor
from hermes_bwrap.display.wayland_gate.client import Local, Notice, Resource
from hermes_bwrap.display.wayland_gate.surfaces import FIXED_ONE, Surface

PRIMARY_MANAGER = "zwp_primary_selection_device_manager_v1"
MAX_TYPES = 64
MAX_TYPE_CHARACTERS = 256
_COPY = 1


class DeviceMade(Notice):
    """The app has made a device, to which selections can be offered."""

    device: "Device"


class SelectionSet(Notice):
    """The app has set a selection, or cleared it."""

    device: "type[Device]"
    source: "Source | None"


class SourceGone(Notice):
    """One of the app's sources has been destroyed."""

    source: "Source"


class SelectionWanted(Notice):
    """The app asks for a selection's content, in one type, through a pipe."""

    device: "type[Device]"
    content: object  # what was given to `Device.offer`
    untrusted_type: str
    untrusted_pipe: Descriptor


class DropWanted(Notice):
    """The app asks for a drop's content, through a pipe."""

    content: bytes
    untrusted_pipe: Descriptor


SelectionNotice = DeviceMade | SelectionSet | SourceGone | SelectionWanted


class Source(Resource):
    """Content that the app offers, with a bounded list of its types."""

    most = 64

    def created(self) -> None:
        self.untrusted_types: list[str] = []

    def destroyed(self) -> None:
        self.client.notices.append(SourceGone(self))

    def request_offer(self, untrusted_type: str) -> None:
        if len(self.untrusted_types) < MAX_TYPES and len(untrusted_type) <= MAX_TYPE_CHARACTERS:
            self.untrusted_types.append(untrusted_type)
            if not self.local:
                self.client.pass_on()


class ClipboardSource(Source):
    """wl_data_source. Weston knows of it too, since it may be dragged."""


class PrimarySource(Source, Local):
    """zwp_primary_selection_source_v1."""


class Offer(Local):
    """A selection that the gate offers to the app."""

    most = 64
    device: "type[Device]"
    content: object

    def request_receive(self, untrusted_type: str, untrusted_pipe: Descriptor) -> None:
        self.client.notices.append(SelectionWanted(self.device, self.content, untrusted_type, untrusted_pipe))


class Device(Resource):
    """The object through which one connection sets a selection and is offered it."""

    most = 4  # each selection is told to every one, type by type
    offer_interface: ClassVar[str]
    _held_back: tuple[object, Sequence[str]] | None = None

    def created(self) -> None:
        self.client.notices.append(DeviceMade(self))

    def first_focused(self) -> None:
        if self._held_back:
            self.offer(*self._held_back)

    def offer(self, content: object, types: Sequence[str]) -> None:
        """Make `content` the selection. With no types there is none."""
        if not self.alive:
            return
        # Chromium crashes on an offer that comes while it starts, and Wayland promises none before the focus.
        self._held_back = None if self.client.has_had_focus else (content, types)
        if self._held_back:
            return
        offer = None
        if types and len(self.client.every(Offer)) < Offer.most:  # an app that hoards offers gets no more
            offer = self.client.announce(Offer, self.offer_interface, self.version)
            offer.device, offer.content = type(self), content
            self.tell_app("data_offer", offer)
            for name in types:
                offer.tell_app("offer", name)
        self.tell_app("selection", offer)

    def request_set_selection(self, source: Source | None, _serial: int) -> None:
        self.client.notices.append(SelectionSet(type(self), source))


class PrimaryDevice(Device, Local):
    """zwp_primary_selection_device_v1, for the middle-click selection."""

    offer_interface = "zwp_primary_selection_offer_v1"


class DragOffer(Resource):
    """The wl_data_offer of a drag. Weston knows it under another number than the app, so each message is rebuilt."""

    most = 256

    def request_accept(self, *values: object) -> None:
        self.ask_weston("accept", *values)

    def request_receive(self, *values: object) -> None:
        self.ask_weston("receive", *values)

    def request_destroy(self) -> None:
        self.ask_weston("destroy")

    def request_finish(self) -> None:
        self.ask_weston("finish")

    def request_set_actions(self, *values: object) -> None:
        self.ask_weston("set_actions", *values)

    def event_offer(self, name: str) -> None:
        self.tell_app("offer", name)

    def event_source_actions(self, actions: int) -> None:
        self.tell_app("source_actions", actions)

    def event_action(self, action: int) -> None:
        self.tell_app("action", action)


class DropOffer(Local):
    """The wl_data_offer of a drag from another window."""

    most = 64
    device: "ClipboardDevice"
    content: Mapping[str, bytes]
    is_accepted = False

    def request_receive(self, untrusted_type: str, untrusted_pipe: Descriptor) -> None:
        self.client.notices.append(DropWanted(self.content.get(untrusted_type, b""), untrusted_pipe))

    def request_accept(self, _serial: int, untrusted_type: str | None) -> None:
        if self.version < 3:  # which has no actions
            self.is_accepted = untrusted_type is not None

    def request_set_actions(self, actions: int, _preferred: int) -> None:
        self.is_accepted = actions == _COPY  # until the page has answered, Chromium names a move too
        self.tell_app("action", actions & _COPY)

    def move(self, place: tuple[int, int]) -> None:
        self.device.tell_app("motion", 0, *(FIXED_ONE * each for each in place))

    def drop(self) -> None:
        self.device.tell_app("drop")

    def leave(self) -> None:
        self.device.tell_app("leave")


class ClipboardDevice(Device):
    """wl_data_device, for the clipboard and for drags."""

    offer_interface = "wl_data_offer"

    def offer_drop(self, surface: Surface, place: tuple[int, int], content: Mapping[str, bytes]) -> DropOffer | None:
        """Have a drag enter the surface."""
        if not surface.alive or len(self.client.every(DropOffer)) >= DropOffer.most:
            return None
        offer = self.client.announce(DropOffer, self.offer_interface, self.version)
        offer.device, offer.content = self, content
        self.tell_app("data_offer", offer)
        for name in content:
            offer.tell_app("offer", name)
        if self.version >= 3:
            offer.tell_app("source_actions", _COPY)
        self.tell_app("enter", self.client.shared.next_serial(), surface, *(FIXED_ONE * each for each in place), offer)
        return offer

    def event_data_offer(self, weston_number: int) -> None:
        offer = self.client.announce(DragOffer, self.offer_interface, self.version, weston_number)
        self.tell_app("data_offer", offer)
        if not self.alive:  # the release crossed this event, so the app will never hear of the offer
            offer.request_destroy()
            self.client.destroy(offer)

    def event_enter(self, serial: int, surface: int, x: int, y: int, weston_number: int) -> None:
        self.tell_app("enter", serial, surface, x, y, self.client.made_by_weston(weston_number))

    event_selection = Resource.ignore
