"""Parse the head of a request to the proxy. No I/O.

CONNECT is read here and not by h11: only its first line counts, and most launches then never import h11.
"""

import re
from dataclasses import dataclass

from hermes_bwrap.network.proxy_replies import BAD_REQUEST, HEAD_TOO_LARGE, Refused
from hermes_bwrap.network.rules import Destination
from hermes_bwrap.profile.hosts import normalise_host, parse_port, split_port

MAX_HEAD = 64 * 1024
READ_SIZE = 64 * 1024  # of each read from a client

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_CONNECT = re.compile(rb"CONNECT ([^ ]*) HTTP/1\.[01]\r?\n")


@dataclass(frozen=True)
class Head:
    """A request's line and headers, and whatever came after them."""

    untrusted_head: bytes
    untrusted_rest: bytes


class HeadReader:
    """Collects a client's bytes until the blank line that ends a request's headers."""

    def __init__(self) -> None:
        self._untrusted = bytearray()

    def feed(self, untrusted_data: bytes) -> Head | None:
        searched = max(0, len(self._untrusted) - 2)
        self._untrusted += untrusted_data
        if self._untrusted and not self._untrusted[:1].isalpha():
            # Tell a client that speaks TLS or SOCKS4 now, instead of waiting for a blank line that it will never send.
            raise Refused.because("it is not an HTTP request", status=BAD_REQUEST)
        if end := _END_OF_HEAD.search(self._untrusted, searched, MAX_HEAD):
            return Head(bytes(self._untrusted[: end.end()]), bytes(self._untrusted[end.end() :]))
        if len(self._untrusted) >= MAX_HEAD:
            raise Refused.because("its headers are larger than 64 KiB", status=HEAD_TOO_LARGE)
        return None


def tunnel_destination(head: Head) -> Destination | None:
    """Return the destination of a CONNECT request, or None for any other method."""
    if not head.untrusted_head.startswith(b"CONNECT "):
        return None
    line = _CONNECT.match(head.untrusted_head)
    if line is None:
        raise Refused.because("its first line is not CONNECT host:port HTTP/1.1", status=BAD_REQUEST)
    return parse_authority(line[1], default_port=None)


def parse_authority(untrusted_authority: bytes, default_port: int | None) -> Destination:
    """Check and normalise `host[:port]`."""
    try:
        untrusted_host, untrusted_port = split_port(untrusted_authority.decode("latin-1"))
        port = default_port if untrusted_port is None else parse_port(untrusted_port)
        if port is None:
            raise ValueError("it names no port")
        return Destination(normalise_host(untrusted_host), port)
    except ValueError as error:
        raise Refused.because(str(error)) from None
