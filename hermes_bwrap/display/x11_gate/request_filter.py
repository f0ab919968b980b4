"""The X allow-list. Weston may draw into its own windows, and nothing else. Bytes in, bytes out.

Its windows are made as children of a window of the launcher, and select no input: the pointer events that it gets
are made here. A request that it needs no effect from is replaced by a harmless one, which keeps the numbering.
"""

import struct
from collections.abc import Callable
from enum import IntEnum

from hermes_bwrap.display.gate_buffers import Outbox, ProtocolError
from hermes_bwrap.records import Record

MAX_ATOMS = 128
MAX_PROPERTY_READS = 32  # an answer can be large, and the X server holds it until it is read
MAX_SIDE = 8192


class Request(IntEnum):
    """The opcodes of the core X requests that the gate knows."""

    CREATE_WINDOW = 1
    CHANGE_WINDOW_ATTRIBUTES = 2
    DESTROY_WINDOW = 4
    MAP_WINDOW = 8
    CONFIGURE_WINDOW = 12
    INTERN_ATOM = 16
    CHANGE_PROPERTY = 18
    GET_PROPERTY = 20
    GRAB_POINTER = 26
    UNGRAB_POINTER = 27
    GET_INPUT_FOCUS = 43
    CREATE_PIXMAP = 53
    FREE_PIXMAP = 54
    CREATE_GC = 55
    SET_CLIP_RECTANGLES = 59
    FREE_GC = 60
    PUT_IMAGE = 72
    CREATE_CURSOR = 93
    QUERY_EXTENSION = 98
    NO_OPERATION = 127


class Event(IntEnum):
    """The first byte of a message from the X server."""

    ERROR = 0
    REPLY = 1
    BUTTON_PRESS = 4
    BUTTON_RELEASE = 5
    MOTION = 6
    ENTER = 7
    EXPOSE = 12
    CONFIGURE = 22
    GENERIC = 35


XKB_USE_EXTENSION, XKB_SELECT_EVENTS, XKB_PER_CLIENT_FLAGS = 0, 1, 21
SHM_ATTACH, SHM_DETACH, SHM_PUT_IMAGE = 1, 2, 3
_ATTRIBUTES = 0x10 | 0x800  # bit gravity, event mask
_NORTH_WEST = 1
_EXPOSURE_AND_STRUCTURE = 0x8000 | 0x20000
_INPUT_OUTPUT = 1

_EXTENSIONS = (b"MIT-SHM", b"XKEYBOARD")
_NOTHING = struct.pack("<BxH", Request.NO_OPERATION, 1)
# Its answer is all zeros. That to GetInputFocus would tell which of the desktop's windows has the focus.
_HARMLESS_QUESTION = struct.pack("<BxHHxx8s", Request.QUERY_EXTENSION, 4, 6, b"absent")
_WITHOUT_EFFECT = frozenset(
    {
        *(Request.CHANGE_WINDOW_ATTRIBUTES, Request.DESTROY_WINDOW, Request.CONFIGURE_WINDOW, Request.CHANGE_PROPERTY),
        *(Request.UNGRAB_POINTER, Request.CREATE_PIXMAP, Request.FREE_PIXMAP, Request.PUT_IMAGE, Request.CREATE_CURSOR),
    }
)
# An event that another client sent has the top bit set, so it is none of these.
_FOR_WESTON = frozenset({Event.ERROR, Event.REPLY, Event.EXPOSE, Event.CONFIGURE})


class Terms(Record):
    """What the gate must know of the X server and of Weston."""

    cookie: tuple[bytes, bytes]
    root: int
    parent: int
    shm_opcode: int
    xkb_opcode: int
    readable_properties: frozenset[int]
    most_windows: int
    owns_segment: Callable[[int], bool]


class XFilter:
    """Passes, replaces or refuses each of Weston's requests, and drops the server's events that it must not see."""

    def __init__(self, terms: Terms) -> None:
        self.to_server = Outbox()
        self.to_weston = Outbox()
        self.windows: list[int] = []  # in the order of Weston's outputs
        self.attachments = 0  # Weston attaches one segment for each new size of a window
        self.drawn_after: dict[int, int] = {}  # how many of them there were when each window was last drawn
        self.terms = terms
        self._requests = self._answers = b""
        self._greeted = False
        self._id_range: tuple[int, int] | None = None
        self._contexts: set[int] = set()
        self._segments: set[int] = set()
        self._atoms = self._property_reads = self._sequence = 0

    def from_weston(self, untrusted_data: bytes) -> None:
        data, start = self._requests + untrusted_data, 0
        if not self._greeted:
            start = self._greet(data)
        while self._greeted and len(data) - start >= 4:
            size = 4 * int.from_bytes(data[start + 2 : start + 4], "little")
            if size == 0:
                raise ProtocolError("a request has no length")
            if len(data) - start < size:
                break
            try:
                self.to_server.put(self._judge(data[start : start + size]))
            except struct.error:
                raise ProtocolError(f"request {data[start]} has the wrong length") from None
            start += size
        self._requests = data[start:]

    def from_server(self, data: bytes) -> None:
        data, start = self._answers + data, 0
        while len(data) - start >= 8:
            if self._id_range is None:
                size = 8 + 4 * struct.unpack_from("<H", data, start + 6)[0]
            elif data[start] in (Event.REPLY, Event.GENERIC):
                size = 32 + 4 * struct.unpack_from("<I", data, start + 4)[0]
            else:
                size = 32
            if len(data) - start < size:
                break
            self._answer(data[start : start + size])
            start += size
        self._answers = data[start:]

    def pointer(self, event: Event, window: int, x: int, y: int, button: int = 0) -> None:
        """Send Weston a pointer event that is made here."""
        head = struct.pack("<BBH4xII4x", event, button, self._sequence, self.terms.root, window)
        self.to_weston.put(head + struct.pack("<4h4x", x, y, x, y))

    def _greet(self, data: bytes) -> int:
        """Replace Weston's greeting, which has no cookie, with the gate's. Return how many bytes Weston's took."""
        if len(data) < 12:
            return 0
        if data[:1] != b"l" or data[6:10] != bytes(4):
            raise ProtocolError("the greeting is not a plain little-endian one")
        name, secret = self.terms.cookie
        self.to_server.put(struct.pack("<cx4Hxx", b"l", 11, 0, len(name), len(secret)) + _pad(name) + _pad(secret))
        self._greeted = True
        return 12

    def _answer(self, message: bytes) -> None:
        if self._id_range is None:
            if message[0] != 1:
                raise ProtocolError("the X server refused the connection")
            base, mask = struct.unpack_from("<II", message, 12)
            self._id_range = (base, mask)
        elif message[0] in _FOR_WESTON:
            (self._sequence,) = struct.unpack_from("<H", message, 2)
        else:
            return
        self.to_weston.put(message)

    def _judge(self, request: bytes) -> bytes:
        """Return what to send in place of `request`, or raise ProtocolError."""
        match request[0]:
            case self.terms.shm_opcode:
                return self._judge_shared_memory(request)
            case self.terms.xkb_opcode:
                return _judge_keyboard(request)
            case Request.GET_INPUT_FOCUS | Request.GRAB_POINTER:
                return _HARMLESS_QUESTION
            case opcode if opcode in _WITHOUT_EFFECT:
                return _NOTHING
            case Request.CREATE_WINDOW:
                return self._create_window(request)
            case Request.CREATE_GC:
                return self._create_context(request)
            case Request.FREE_GC:
                (context,) = struct.unpack("<4xI", request)
                if context not in self._contexts:
                    return _NOTHING
                self._contexts.remove(context)
            case Request.MAP_WINDOW:
                _require(struct.unpack("<4xI", request)[0] in self.windows, "it mapped a foreign window")
            case Request.SET_CLIP_RECTANGLES:
                _require(struct.unpack_from("<4xI", request)[0] in self._contexts, "it clipped a foreign context")
            case Request.INTERN_ATOM:
                self._atoms += 1
                _require(self._atoms <= MAX_ATOMS and len(request) <= 128, "it made too many atoms")
            case Request.GET_PROPERTY:
                delete, window, name = struct.unpack("<xBxxII12x", request)
                allowed = not delete and window == self.terms.root and name in self.terms.readable_properties
                _require(allowed, "it asked for a property that is not its business")
                self._property_reads += 1
                _require(self._property_reads <= MAX_PROPERTY_READS, "it read too many properties")
            case Request.QUERY_EXTENSION:
                (length,) = struct.unpack_from("<4xH", request)
                if (name := request[8 : 8 + length]) not in _EXTENSIONS:
                    return _HARMLESS_QUESTION
                return struct.pack("<BxHHxx", Request.QUERY_EXTENSION, 2 + len(_pad(name)) // 4, len(name)) + _pad(name)
            case opcode:
                raise ProtocolError(f"request {opcode} is not on the allow-list")
        return request

    def _create_window(self, request: bytes) -> bytes:
        window, width, height = struct.unpack_from("<4xI8xHH", request)
        _require(len(self.windows) < self.terms.most_windows, "it made too many windows")
        _require(window not in self.windows and max(width, height) <= MAX_SIDE, "it made an impossible window")
        self.windows.append(self._own(window))
        head = struct.pack("<BxHII", Request.CREATE_WINDOW, 10, window, self.terms.parent)
        shape = struct.pack("<4xHHxxH4x", width, height, _INPUT_OUTPUT)
        return head + shape + struct.pack("<III", _ATTRIBUTES, _NORTH_WEST, _EXPOSURE_AND_STRUCTURE)

    def _create_context(self, request: bytes) -> bytes:
        context, drawable = struct.unpack_from("<4xII", request)
        if drawable not in self.windows:
            return _NOTHING  # Xlib's default one and that of the blank cursor, neither of which is needed
        _require(len(self._contexts) <= self.terms.most_windows, "it made too many graphics contexts")
        self._contexts.add(self._own(context))
        return struct.pack("<BxHIII", Request.CREATE_GC, 4, context, drawable, 0)

    def _judge_shared_memory(self, request: bytes) -> bytes:
        if request[1] == SHM_ATTACH:
            segment, system_id, read_only = struct.unpack("<4xIIB3x", request)
            _require(len(self._segments) <= self.terms.most_windows, "it attached too many segments")
            _require(read_only == 1 and self.terms.owns_segment(system_id), "it attached foreign memory")
            self._segments.add(self._own(segment))
            self.attachments += 1
        elif request[1] == SHM_DETACH:
            (segment,) = struct.unpack("<4xI", request)
            _require(segment in self._segments, "it detached foreign memory")
            self._segments.remove(segment)
        elif request[1] == SHM_PUT_IMAGE:
            window, context, segment = struct.unpack("<4xII20xI4x", request)
            own = window in self.windows and context in self._contexts and segment in self._segments
            _require(own, "it drew outside its own windows")
            self.drawn_after[window] = self.attachments
        else:
            raise ProtocolError(f"MIT-SHM request {request[1]} is not on the allow-list")
        return request

    def _own(self, new_id: int) -> int:
        """Check that a new id is in Weston's range. Another's would fail at the server, but be on the gate's lists."""
        base, mask = self._id_range or (-1, 0)
        _require(new_id & ~mask == base, "it used an id outside its range")
        return new_id


def _judge_keyboard(request: bytes) -> bytes:
    """Return what to send in place of an XKEYBOARD request.

    Weston does not start without the extension, but does without it once setting its flags has failed.
    """
    if request[1] == XKB_USE_EXTENSION:
        return request
    _require(request[1] in (XKB_SELECT_EVENTS, XKB_PER_CLIENT_FLAGS), "it asked about the keyboard")
    return _NOTHING if request[1] == XKB_SELECT_EVENTS else _HARMLESS_QUESTION


def _require(condition: bool, offence: str) -> None:
    if not condition:
        raise ProtocolError(offence)


def _pad(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
