"""Lines on which h11's own patterns take quadratic time: at this length, days."""

import h11
import pytest

from hermes_bwrap.network import h11_linear

SPACES = b" " * 10_000_000
HEAD = b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n"


@pytest.mark.parametrize(
    "rest",
    [b"A:%s\0\r\n\r\n", b"\r\n0\r\nA:%s\0\r\n\r\n", b"\r\n1;%s\nx\r\n"],
    ids=["header", "trailer", "chunk"],
)
def test_a_long_wrong_line_is_refused(rest):
    connection = h11_linear.Connection(h11.SERVER, 2 * len(SPACES))
    connection.receive_data(HEAD + rest % SPACES)
    with pytest.raises(h11.RemoteProtocolError, match="illegal"):
        connection.next_event(), connection.next_event()


def test_spaces_are_still_allowed_where_they_were():
    connection = h11_linear.Connection(h11.SERVER)
    connection.receive_data(HEAD + b"A: \t b  c \r\nB:  \r\n\r\n1;x=y \r\nz\r\n")
    assert list(connection.next_event().headers)[2:] == [(b"a", b"b  c"), (b"b", b"")]
    assert connection.next_event().data == b"z"
