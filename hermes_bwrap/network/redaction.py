"""Overwrite a held key wherever a server sends it back. No I/O."""

import re
from collections.abc import Iterable
from urllib.parse import quote_from_bytes

# The end of a read waits for the next read only after this many of a key's first bytes, so ordinary text never waits.
# Later bytes are not compared: a client that has its guesses echoed would learn them one by one from what waits.
_COMPARED = 8
_END_OF_TEXT = re.compile(rb'[\n"]')


class Redactor:
    """Replaces secrets with as many asterisks, so that stated lengths stay true."""

    def __init__(self, secrets: Iterable[bytes]) -> None:
        forms = {
            form
            for secret in secrets
            for form in (secret, secret.replace(b"/", b"\\/"), quote_from_bytes(secret, safe="").encode())
        }
        self._secrets = sorted(forms, key=len, reverse=True)
        self._longest = max(map(len, forms), default=0)
        self._tail = b""  # the end of the stream, in which a secret may have begun
        self._passed = 0  # how much of the tail has been returned

    def redact(self, text: bytes) -> bytes:
        for secret in self._secrets:
            text = text.replace(secret, b"*" * len(secret))
        return text

    def feed(self, data: bytes) -> bytes:
        """Return what can be passed on of a stream."""
        text, start = self.redact(self._tail + data), self._passed
        end = max(start, min((_possible_start(text, secret) for secret in self._secrets), default=len(text)))
        tail_start = max(0, len(text) - self._longest)
        self._tail, self._passed = text[tail_start:], end - tail_start
        return text[start:end]

    def flush(self) -> bytes:
        """Return what is held back, at the end of the stream."""
        held, self._tail, self._passed = self._tail[self._passed :], b"", 0
        return held


def _possible_start(text: bytes, secret: bytes) -> int:
    """Return where `secret` may have begun without ending, or else the length of `text`."""
    window = max(0, len(text) - len(secret) + 1)
    window = max((found.end() for found in _END_OF_TEXT.finditer(text, window)), default=window)
    place = text.find(secret[:_COMPARED], window)
    return place if place >= 0 else len(text)
