"""What a launch keeps of its events, and their stream on the control socket."""

import asyncio
import contextlib
import gc
import itertools
import json
import threading
import tracemalloc

import pytest

from hermes_bwrap.launch import control_client, control_server
from hermes_bwrap.launch.events import MOST_EVENTS, MOST_REFUSED, Events
from hermes_bwrap.sandbox import sockets
from tests.support.waiting import PATIENCE, becomes

LONG = "x" * 1000  # MOST_EVENTS of these are more than a socket holds


class CountingEvents(Events):
    readers = 0

    @contextlib.contextmanager
    def subscribed(self, wake):
        with super().subscribed(wake):
            self.readers += 1
            yield
        self.readers -= 1


class Server:
    """A control socket, served by an event loop on a thread of its own."""

    def __init__(self, address):
        self.address, self.events, self.unhandled = address, CountingEvents(), []
        self._listener, self._ending = sockets.listen(address), asyncio.Event()
        # In debug mode the loop refuses a call from another thread that would not wake it.
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(), debug=True), daemon=True)
        self._thread.start()

    async def _serve(self):
        asyncio.get_running_loop().set_exception_handler(lambda _, context: self.unhandled.append(context))
        orders = {"events": lambda: self.events, "say": self.say, "end": self._ending.set}
        with self._listener, control_server.serve(self._listener, orders):
            await self._ending.wait()
            self.say("the last word")

    def say(self, text: str, times: int = 1) -> bool:
        for _ in range(times):
            self.events.publish("message", {"text": text})
        return True

    def say_on_the_loop(self, text, times=1):
        assert control_client.ask(self.address, "say", text=text, times=times)

    def idle_reader(self):
        connection = sockets.connect(self.address)
        connection.settimeout(PATIENCE)
        connection.sendall(b'["events", {}]')
        becomes(lambda: self.events.readers, 1)
        return connection

    def end(self):
        control_client.ask(self.address, "end")
        self._thread.join(PATIENCE)
        assert not self._thread.is_alive()


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path / "control")
    yield server
    server.end()
    assert server.unhandled == []


def take(stream, count):
    return [(event["number"], event["text"]) for event in itertools.islice(stream, count)]


def test_each_reader_gets_the_earlier_events_and_then_the_new_ones(server):
    server.say("first")
    server.say("two\nlines \udcff")
    streams = [control_client.events(server.address) for _ in range(2)]
    assert [take(stream, 2) for stream in streams] == [[(1, "first"), (2, "two\nlines \udcff")]] * 2
    for number in (3, 4):
        server.say_on_the_loop("new")
        assert [take(stream, 1) for stream in streams] == [[(number, "new")]] * 2


def test_the_stream_is_a_reply_and_then_a_line_for_each_event(server):
    server.say("hello")
    with server.idle_reader() as connection, connection.makefile("rb") as lines:
        reply, event = json.loads(lines.readline()), json.loads(lines.readline())
    assert reply == {"version": 2, "answer": True}
    assert event.pop("time") and event == {"number": 1, "kind": "message", "text": "hello"}


def test_only_the_latest_events_are_replayed(server):
    server.say(LONG, MOST_EVENTS + 5)
    assert take(control_client.events(server.address), MOST_EVENTS) == [(n + 6, LONG) for n in range(MOST_EVENTS)]


def test_events_from_other_threads_arrive_once_and_in_order(server):
    server.say("first")
    stream = control_client.events(server.address)
    assert take(stream, 1) == [(1, "first")]
    for name in "abcd":
        threading.Thread(target=server.say, args=(name, 200)).start()
    numbers, texts = zip(*take(stream, 800), strict=True)
    assert (numbers, sorted(texts)) == (tuple(range(2, 802)), sorted("abcd" * 200))


@pytest.mark.parametrize("say", [Server.say, Server.say_on_the_loop])
def test_a_reader_that_does_not_read_costs_only_its_own_events(server, say):
    def memory_after(rounds):
        for _ in range(rounds):
            say(server, LONG, MOST_EVENTS)
            server.say_on_the_loop("the loop still answers")
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    with server.idle_reader() as connection, connection.makefile("rb") as lines:
        tracemalloc.start()
        try:
            full, later = memory_after(2), memory_after(10)
        finally:
            tracemalloc.stop()
        assert later - full < 2 * MOST_EVENTS * len(LONG)  # a fifth of what has been published

        last, numbers = 12 * (MOST_EVENTS + 1), []
        assert json.loads(lines.readline())["answer"]
        while last not in numbers[-1:]:
            numbers.append(json.loads(lines.readline())["number"])
    assert numbers == sorted(set(numbers)) and len(numbers) < last / 2
    assert numbers[-MOST_EVENTS] == last - MOST_EVENTS + 1


@pytest.mark.parametrize("unread", [0, MOST_EVENTS])
def test_a_reader_that_hangs_up_is_forgotten(server, unread):
    with server.idle_reader():
        server.say_on_the_loop(LONG, unread)
    becomes(lambda: server.events.readers, 0)
    server.say("afterwards")
    assert (unread + 1, "afterwards") in take(control_client.events(server.address), min(unread + 1, MOST_EVENTS))


def test_the_stream_ends_with_the_launch_and_has_its_last_event(server):
    server.say("first")
    stream = control_client.events(server.address)
    assert take(stream, 1) == [(1, "first")]
    server.end()
    assert take(stream, 5) == [(2, "the last word")]
    assert server.events.readers == 0


def test_a_reader_that_is_behind_does_not_hold_up_the_end_and_gets_no_half_event(server):
    server.say(LONG, MOST_EVENTS)
    stream = control_client.events(server.address)
    assert take(stream, 1) == [(1, LONG)]
    server.end()
    rest = take(stream, MOST_EVENTS)
    assert 0 < len(rest) < MOST_EVENTS - 1 and rest == [(n + 2, LONG) for n in range(len(rest))]


def test_a_launch_that_is_gone_has_no_events(tmp_path):
    sockets.listen(tmp_path / "stale").close()
    assert [list(control_client.events(tmp_path / name)) for name in ("stale", "absent", "no folder/a")] == [[]] * 3


def test_the_latest_refusals_are_kept_once_each_and_outlast_their_events():
    events = Events()

    def decide(port, allowed=False, part="app"):
        events.publish("network", {"part": part, "host": "a.test", "port": port, "allowed": allowed})

    for port in range(MOST_REFUSED + 5):
        decide(port)
    decide(MOST_REFUSED)
    decide(MOST_REFUSED, part="agent")
    for _ in range(MOST_EVENTS):
        decide(443, allowed=True)
    others = [("app", port) for port in range(MOST_REFUSED + 4, 5, -1) if port != MOST_REFUSED]
    found = [(refusal["part"], refusal["port"]) for refusal in events.refused()]
    assert found == [("agent", MOST_REFUSED), ("app", MOST_REFUSED), *others]
