"""Both ends of a Wayland connection, played against the gate's core with no socket in between."""

import gc
import os
from contextlib import contextmanager
from itertools import count, pairwise

from hypothesis import settings
from hypothesis import strategies as st

from hermes_bwrap.display.gate_buffers import Descriptor
from hermes_bwrap.display.geometry import Size
from hermes_bwrap.display.wayland_gate import wire
from hermes_bwrap.display.wayland_gate.client import Shared
from hermes_bwrap.display.wayland_gate.protocol import INTERFACES
from hermes_bwrap.display.wayland_gate.registry import FROM_WESTON, new_client

quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)
cuts = st.lists(st.integers(0, 600), max_size=8)


def split(data, points):
    return [data[a:b] for a, b in pairwise(sorted({0, len(data), *(point % (len(data) or 1) for point in points)}))]


def taken(outbox):
    data = b"".join(data for data, _ in outbox.chunks)
    outbox.clear()
    return data


def memory(content=b""):
    file = Descriptor(os.memfd_create("test"))
    os.write(file.number, content)
    return file


@contextmanager
def no_descriptor_left():
    """The launcher cannot wait for the cycle collector, so it is off."""
    gc.disable()
    try:
        before = set(os.listdir("/proc/self/fd"))
        yield
        assert set(os.listdir("/proc/self/fd")) == before
    finally:
        gc.enable()


class Peers:
    """It starts with a registry on which Weston has announced what the gate allows, and `more`."""

    def __init__(self, shared=None, more=()):
        self.client = new_client(shared or Shared(Size(1600, 1200)))
        self.numbers = count(2)
        self.registry = self.new(1, "get_registry")
        for name, interface in enumerate([*more, *FROM_WESTON], 1):
            self.event(self.registry, "global", name, interface, 99)
        self.globals = {interface: (name, version) for _, _, (name, interface, version) in self.app_got()}
        self.weston_got()

    def request(self, number, name, *values):
        self.client.from_app(*wire.encode(number, self.client.find(number).interface.request(name), values))

    def event(self, number, name, *values):
        self.client.from_weston(*wire.encode(number, self.client.find(number).interface.event(name), values))

    def new(self, parent, name, *values):
        self.request(parent, name, number := next(self.numbers), *values)
        return number

    def bind(self, interface):
        name, version = self.globals[interface]
        self.request(self.registry, "bind", name, interface, version, number := next(self.numbers))
        return number

    def shell_surface(self):
        surface = self.new(self.bind("wl_compositor"), "create_surface")
        return surface, self.new(self.bind("xdg_wm_base"), "get_xdg_surface", surface)

    def buffer(self, width, height):
        pool = self.new(self.bind("wl_shm"), "create_pool", memory(), 4 * width * height)
        return self.new(pool, "create_buffer", 0, width, height, 4 * width, 0)

    def window(self, width=640, height=480):
        """The xdg_surface and the xdg_toplevel of a window that has been drawn."""
        surface, base = self.shell_surface()
        toplevel = self.new(base, "get_toplevel")
        self.request(surface, "commit")
        self.event(base, "configure", 1)
        self.request(surface, "attach", self.buffer(width, height), 0, 0)
        self.request(surface, "commit")
        return base, toplevel

    def app_got(self):
        return self._read(self.client.to_app, lambda number: self._interface(number).events)

    def weston_got(self):
        return self._read(self.client.to_weston, lambda number: self._interface(number).requests)

    def notices(self):
        notices, self.client.notices = self.client.notices, []
        return notices

    def close(self):
        self.client.close()
        self.client.to_app.clear()
        self.client.to_weston.clear()
        self.notices()

    def _interface(self, number):
        found = self.client.find(number)
        return found.interface if found else INTERFACES["wl_data_offer"]  # the one kind that is gone with no delete_id

    def _read(self, outbox, signatures):
        reader, found = wire.Reader(), []
        descriptors = [each for _, some in outbox.chunks for each in some]
        for message in reader.feed(taken(outbox), descriptors):
            signature = signatures(message.sender)[message.opcode]
            found.append((message.sender, signature.name, reader.arguments(message, signature)))
        return found
