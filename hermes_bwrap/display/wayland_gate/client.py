"""Track the objects of one of the app's connections, and route its messages. Bytes in, bytes and notices out."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar
from weakref import WeakSet

from hermes_bwrap.display.gate_buffers import Descriptor, Outbox, ProtocolError
from hermes_bwrap.display.geometry import Size
from hermes_bwrap.display.wayland_gate import wire
from hermes_bwrap.display.wayland_gate.protocol import INTERFACES, Interface, Signature
from hermes_bwrap.records import Record

DISPLAY_ID = 1
FIRST_SERVER_ID = 0xFF000000
MAX_OBJECTS = 8192
_DESTRUCTORS = ("destroy", "release")

R = TypeVar("R", bound="Resource")


class Notice(Record):
    """Something that the host's side has to know or answer."""


class Shared:
    """The state that all of an app's connections have in common."""

    def __init__(self, screen: Size) -> None:
        self.screen = screen
        self.keymap: tuple[Descriptor, int] | None = None
        self.key_repeat = (25, 600)  # per second, after milliseconds
        self.clients: list[Client] = []
        self.kept_descriptors: WeakSet[Descriptor] = WeakSet()
        self._serial = 0

    def set_keymap(self, keymap: tuple[Descriptor, int]) -> None:
        self.keymap = keymap

    def set_key_repeat(self, key_repeat: tuple[int, int]) -> None:
        self.key_repeat = key_repeat

    def next_serial(self) -> int:
        self._serial = self._serial % 0xFFFFFFFF + 1
        return self._serial

    def every(self, kind: type[R]) -> list[R]:
        return [resource for client in self.clients for resource in client.every(kind)]


class Resource:
    """A protocol object. A message is passed on as it is unless there is a method `request_NAME` or `event_NAME`.

    Such a method gets the arguments, with objects as resources, and calls `client.pass_on()` if it agrees.
    """

    local: ClassVar[bool] = False  # the gate answers for it and Weston never sees it
    most: ClassVar[int] = MAX_OBJECTS  # of this class on one connection

    def __init__(self, client: "Client", number: int, interface: Interface, version: int) -> None:
        self.client = client
        self.number = self.weston_number = number
        self.interface = interface
        self.version = version
        self.alive = True

    def created(self) -> None:
        pass

    def destroyed(self) -> None:
        pass

    def first_focused(self) -> None:
        """A window of this connection is about to get the keyboard for the first time."""

    def tell_app(self, event: str, *values: object) -> None:
        if self.alive:
            numbers = [value.number if isinstance(value, Resource) else value for value in values]
            self.client.to_app.put(*wire.encode(self.number, self.interface.event(event), numbers))

    def ask_weston(self, request: str, *values: object) -> None:
        if self.alive:
            numbers = [value.weston_number if isinstance(value, Resource) else value for value in values]
            self.client.to_weston.put(*wire.encode(self.weston_number, self.interface.request(request), numbers))

    def ignore(self, *_: object) -> None:
        pass


class Local(Resource):
    """An object that the gate implements itself."""

    local = True


class Client:
    """One Wayland connection of the app. It checks each message, and answers it or passes it on."""

    def __init__(self, shared: Shared, kinds: Mapping[str, type[Resource]]) -> None:
        self.shared = shared
        self.to_app = Outbox()
        self.to_weston = Outbox()
        self.notices: list[Notice] = []
        self.has_had_focus = False
        self._kinds = kinds
        self._requests = wire.Reader()
        self._events = wire.Reader()
        self._objects: dict[int, Resource] = {}
        self._by_kind: defaultdict[type[Resource], dict[int, Any]] = defaultdict(dict)
        self._made_by_weston: dict[int, Resource] = {}
        self._placeholders: Counter[int] = Counter()
        self._current: tuple[Outbox, bytes, list[Any]] | None = None
        self.display = self._add(DISPLAY_ID, kinds["wl_display"], "wl_display", 1)
        shared.clients.append(self)

    def every(self, kind: type[R]) -> list[R]:
        return list(self._by_kind[kind].values())

    def find(self, number: int) -> Resource | None:
        return self._objects.get(number)

    def gets_focus(self) -> None:
        if not self.has_had_focus:
            self.has_had_focus = True
            for resource in list(self._objects.values()):
                resource.first_focused()

    def pass_on(self) -> None:
        """Send the message that is being handled to the other side."""
        assert self._current is not None
        outbox, raw, values = self._current
        outbox.put(raw, [value for value in values if isinstance(value, Descriptor)])

    def from_app(self, untrusted_data: bytes, descriptors: Sequence[Descriptor] = ()) -> None:
        for message in self._requests.feed(untrusted_data, descriptors):
            target = self._objects.get(message.sender)
            if target is None or not target.alive:
                raise ProtocolError(f"there is no object {message.sender}")
            if message.opcode >= len(target.interface.requests):
                raise ProtocolError(f"{target.interface.name} has no request {message.opcode}")
            signature = target.interface.requests[message.opcode]
            values = self._resolve(target, signature, self._requests.arguments(message, signature))
            self._current = (self.to_weston, message.raw, values)
            if handler := getattr(target, f"request_{signature.name}", None):
                handler(*values)
            elif not target.local and not any(isinstance(value, Local) for value in values):
                self.pass_on()
            self._current = None
            if signature.name in _DESTRUCTORS:
                self.destroy(target)

    def from_weston(self, untrusted_data: bytes, descriptors: Sequence[Descriptor] = ()) -> None:
        for message in self._events.feed(untrusted_data, descriptors):
            if self._placeholders[message.sender]:
                continue
            source = (self._made_by_weston if message.sender >= FIRST_SERVER_ID else self._objects).get(message.sender)
            if source is None or source.local or message.opcode >= len(source.interface.events):
                raise ProtocolError(f"Weston sent the unknown event {message.opcode} of object {message.sender}")
            signature = source.interface.events[message.opcode]
            values = self._events.arguments(message, signature)
            self._current = (self.to_app, message.raw, values)
            if handler := getattr(source, f"event_{signature.name}", None):
                handler(*values)
            elif source.alive:
                self.pass_on()
            self._current = None

    def create(self, number: int, interface: str, version: int) -> Resource:
        """Add an object with a number that the app chose."""
        if not DISPLAY_ID < number <= MAX_OBJECTS or number in self._objects:
            raise ProtocolError(f"a new object cannot have the number {number}")
        resource = self._add(number, self._kinds.get(interface, Resource), interface, version)
        if resource.local:
            # libwayland refuses a number that skips one, so Weston is given a callback that ends at once.
            if self._placeholders[number] > MAX_OBJECTS:
                raise ProtocolError("Weston does not keep up")
            self._placeholders[number] += 1
            self.display.ask_weston("sync", number)
        resource.created()
        return resource

    def announce(self, kind: type[R], interface: str, version: int, weston_number: int | None = None) -> R:
        """Add an object that the app did not ask for. Weston and the gate both make some, so the gate numbers all."""
        number = FIRST_SERVER_ID
        while number in self._objects:
            number += 1
        resource = self._add(number, kind, interface, version)
        if weston_number is not None:
            if len(self._made_by_weston) >= MAX_OBJECTS:
                raise ProtocolError("Weston made too many objects")
            resource.weston_number = weston_number
            self._made_by_weston[weston_number] = resource
        return resource

    def made_by_weston(self, weston_number: int) -> Resource | None:
        return self._made_by_weston.get(weston_number)

    def destroy(self, resource: Resource) -> None:
        self._retire(resource)
        if resource.number >= FIRST_SERVER_ID:
            del self._objects[resource.number]
        elif resource.local:
            self._release(resource)

    def forget(self, number: int) -> None:
        """Drop an object that Weston has deleted."""
        if self._placeholders[number]:
            self._placeholders[number] -= 1
        elif (resource := self._objects.get(number)) and resource is not self.display:
            self._retire(resource)
            self._release(resource)

    def close(self) -> None:
        for resource in reversed(list(self._objects.values())):
            self._retire(resource)
        self._objects.clear()
        self._made_by_weston.clear()
        self._requests.descriptors.clear()
        self._events.descriptors.clear()
        self._current = None
        self.shared.clients.remove(self)

    def _add(self, number: int, kind: type[R], interface: str, version: int) -> R:
        if len(self._by_kind[kind]) >= kind.most:
            raise ProtocolError(f"there are too many of {interface}")
        resource = kind(self, number, INTERFACES[interface], version)
        self._objects[number] = self._by_kind[kind][number] = resource
        return resource

    def _resolve(self, target: Resource, signature: Signature, values: list[Any]) -> list[Any]:
        for index, kind in enumerate(signature.arguments):
            if kind[0] == "+":
                values[index] = self.create(values[index], kind[1:], target.version)
            elif kind[0] == "?" and values[index] == 0:
                values[index] = None
            elif len(kind) > 2:
                found = self._objects.get(values[index])
                if found is None or not found.alive or found.interface.name != kind.lstrip("?"):
                    raise ProtocolError(f"object {values[index]} in {signature.name} is no {kind.lstrip('?')}")
                values[index] = found
        return values

    def _retire(self, resource: Resource) -> None:
        if resource.alive:
            resource.alive = False
            del self._by_kind[type(resource)][resource.number]
            resource.destroyed()

    def _release(self, resource: Resource) -> None:
        del self._objects[resource.number]
        self.display.tell_app("delete_id", resource.number)
