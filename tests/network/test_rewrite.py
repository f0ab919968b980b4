"""The attach relay's core, driven with bytes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_bwrap.network.rewrite import MAX_HEAD_BYTES, RewriteRules, RewritingConnection

RULE = RewriteRules("far.test", {"http://near": "https://far.test"}, "/under")
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
UPGRADE = b"GET /ws HTTP/1.1\r\nHost: near\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
SWITCH = b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
PLAIN = b"GET /next HTTP/1.1\r\nHost: near\r\n\r\n"
PLAIN_SENT = b"GET /under/next HTTP/1.1\r\nHost: far.test\r\n\r\n"


def after(*from_client):
    talk = RewritingConnection(RULE)
    for data in from_client:
        talk.from_client(data)
    return talk


@given(st.integers(1, 300))
def test_every_request_is_rewritten_and_no_body_is_however_the_bytes_are_cut(size):
    post = b"POST %s/a?b HTTP/1.1\r\nHost: %s\r\noRigin: %s\r\nContent-Length: %d\r\n\r\n%s"
    sent = post % (b"", b"near", b"http://near", len(PLAIN), PLAIN) * 3
    talk = after(*(sent[start : start + size] for start in range(0, len(sent), size)))
    for count in (1, 2, 3):
        assert talk.to_server == post % (b"/under", b"far.test", b"https://far.test", len(PLAIN), PLAIN) * count
        assert talk.paused == (count < 3)
        talk.from_server(OK)
    assert talk.to_client == OK * 3 and not talk.answers_over


@pytest.mark.parametrize("origin", [b"https://other.test", b"null", b"http://near.other.test"])
def test_a_foreign_origin_is_left_for_the_server_to_refuse(origin):
    assert b"Origin: %s\r\n" % origin in after(b"GET / HTTP/1.1\r\nHost: near\r\nOrigin: %s\r\n\r\n" % origin).to_server


def test_bodies_stream_both_ways_at_once():
    talk = after(b"PUT / HTTP/1.1\r\nHost: near\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nup\r\n")
    talk.from_server(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\ndown")
    assert talk.to_server.endswith(b"up\r\n") and talk.to_client.endswith(b"down")


def test_an_accepted_upgrade_is_a_plain_stream_whose_directions_end_apart():
    talk = after(UPGRADE + b"early")
    assert talk.paused and b"early" not in talk.to_server
    talk.from_server(SWITCH + b"greeting")
    talk.from_client(PLAIN)
    talk.from_client(b"")
    talk.from_server(b"late")
    assert talk.to_server.endswith(b"early" + PLAIN) and talk.to_client == SWITCH + b"greetinglate"
    assert talk.requests_over and not talk.answers_over


def test_after_a_refused_upgrade_requests_are_still_rewritten():
    talk = after(UPGRADE + PLAIN)
    talk.from_server(b"HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n")
    assert talk.to_server.endswith(PLAIN_SENT)


def test_a_client_that_has_finished_gets_all_its_answers():
    talk = after(PLAIN * 2, b"")
    talk.from_server(OK)
    assert talk.requests_over and not talk.answers_over
    talk.from_server(OK)
    assert talk.to_client.count(b"\r\n\r\nok") == 2 and talk.answers_over


def test_an_answer_that_is_cut_short_does_not_look_whole():
    talk = after(PLAIN)
    talk.from_server(cut := b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n")
    talk.from_server(b"")
    assert talk.to_client == cut and talk.answers_over


def test_an_answer_to_no_request_ends_the_connection():
    talk = after(PLAIN[:-2])
    talk.from_server(OK)
    talk.from_client(b"\r\n")
    assert talk.answers_over and not talk.to_client and not talk.to_server


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"GET http://other.test/ HTTP/1.1\r\nHost: near\r\n\r\n", b"400"),
        (b"CONNECT other.test:22 HTTP/1.1\r\nHost: near\r\n\r\n", b"400"),
        (b"GET / HTTP/1.1\r\nHost: near\r\nHost: other.test\r\n\r\n", b"400"),
        (b"PUT / HTTP/1.1\r\nHost: near\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", b"400"),
        (b"\x16\x03\x01", b"400"),
        (b"GET /" + b"a" * MAX_HEAD_BYTES, b"431"),
    ],
    ids=["absolute", "connect", "two hosts", "two lengths", "not http", "huge"],
)
def test_a_bad_request_reaches_no_server(sent, status):
    talk = after(sent)
    assert talk.to_client.split()[1] == status and talk.answers_over and not talk.to_server
