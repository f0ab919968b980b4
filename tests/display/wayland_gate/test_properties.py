"""Whatever the two sides send, and however it is cut up, the core only ever objects with ProtocolError."""

from random import Random

from hypothesis import given
from hypothesis import strategies as st

from hermes_bwrap.display.wayland_gate.protocol import INTERFACES
from tests.display.peers import cuts, no_descriptor_left, quick
from tests.display.talk import Talk, outcome, seeds


@quick
@given(seeds, cuts)
def test_any_talk_gives_the_same_however_it_is_split_and_leaks_nothing(seed, points):
    with no_descriptor_left():
        turns = Talk(Random(seed)).turns
        assert outcome(turns, points) == outcome(turns)


def test_the_talk_reaches_nearly_every_request():
    said = set().union(*(Talk(Random(seed)).said for seed in range(60)))
    requests = {(name, each.name) for name, interface in INTERFACES.items() for each in interface.requests}
    assert len(requests & said) > 0.9 * len(requests), requests - said


@quick
@given(seeds, st.lists(st.tuples(st.integers(0, 999), st.integers(0, 999), st.integers(0, 255)), min_size=1), cuts)
def test_damaged_talk_does_no_worse(seed, damage, points):
    with no_descriptor_left():
        turns = Talk(Random(seed)).turns
        for index, place, byte in damage:
            turn = turns[index % len(turns)]
            place %= len(turn[1])
            turn[1] = turn[1][:place] + bytes([byte]) + turn[1][place + 1 :]
        assert outcome(turns, points) == outcome(turns)


@quick
@given(st.sampled_from(["from_app", "from_weston"]), st.binary(max_size=200), st.integers(0, 28), cuts)
def test_nor_do_arbitrary_bytes(side, data, descriptors, points):
    with no_descriptor_left():
        assert outcome([(side, data, descriptors)], points) == outcome([(side, data, descriptors)])
