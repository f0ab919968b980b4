"""Find a credential among the fields of a request's body, as it streams. No I/O.

Only the names of top-level fields count, so a prompt or a tool's schema may say "api_key". The read that completes such
a name is refused, and so the server never gets the value.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, repeat
from operator import sub

from hermes_bwrap.network.credentials import SECRET_FIELD, CredentialError, Headers, plain_name

_LONGEST_NAME = 256
_FORM_NAME = re.compile(rb"[&;]([^&;=]{1,%d})=" % _LONGEST_NAME)
_PART_NAME = re.compile(rb';\s*(?i:name)\*?\s*=\s*"?(?:[\w-]*\'\w*\')?([^";\r\n]{1,%d})[";\r\n]' % _LONGEST_NAME)
_BEFORE_JSON = b" \t\r\n\xef\xbb\xbf"
_ESCAPE = re.compile(rb"\\u00([0-7][0-9a-fA-F])")


class BodyCheck:
    """Raises CredentialError for a body that has a credential, or that cannot be read."""

    def __init__(self, untrusted_headers: Headers) -> None:
        kind = b",".join(value for name, value in untrusted_headers if name.lower() == b"content-type").lower()
        codings = {value.lower() for name, value in untrusted_headers if name.lower() == b"content-encoding"}
        if codings - {b"identity"} and not re.fullmatch(rb"application/x-git-[a-z-]+", kind):
            raise CredentialError("its body is compressed, so it cannot be checked for credentials")
        self._says_json = b"json" in kind and b"multipart" not in kind
        self._patterns = [_FORM_NAME] if not kind or b"urlencoded" in kind else []
        self._patterns += [_PART_NAME] if b"multipart" in kind else []
        self._form_tail = b"&"
        self._is_json: bool | None = None  # by its first character, as many servers ignore the stated type
        self._json_tail = b""
        self._depth = 0

    def feed(self, untrusted_data: bytes) -> None:
        if self._says_json and b"\0" in untrusted_data:
            raise CredentialError("its JSON is not in UTF-8, so it cannot be checked for credentials")
        for name in (*self._form_names(untrusted_data), *self._json_names(untrusted_data)):
            if SECRET_FIELD.fullmatch(plain_name(name)):
                raise CredentialError("its body has a field for a credential, and this host takes only the held key")

    def _form_names(self, untrusted_data: bytes) -> Iterator[bytes]:
        for pattern in self._patterns:
            yield from pattern.findall(self._form_tail + untrusted_data)
        self._form_tail = (self._form_tail + untrusted_data[-2 * _LONGEST_NAME :])[-2 * _LONGEST_NAME :]

    def _json_names(self, untrusted_data: bytes) -> Iterator[bytes]:
        if self._is_json is None and (start := untrusted_data.lstrip(_BEFORE_JSON)):
            self._is_json = start[0] in b"{["
        if not self._is_json:
            return
        # Without its escaped backslashes and quotes, JSON splits at quotes. A loop over its tokens is far slower.
        parts = (self._json_tail + untrusted_data).replace(b"\\\\", b"__").replace(b'\\"', b"__").split(b'"')
        between, strings = parts[::2], parts[1::2]
        changes = map(sub, map(bytes.count, between, repeat(b"{")), map(bytes.count, between, repeat(b"}")))
        depths = list(accumulate(changes, initial=self._depth))
        for depth, string, after in zip(depths[1:], strings, between[1:], strict=False):
            if depth == 1 and len(string) < _LONGEST_NAME and after.lstrip().startswith(b":"):
                yield _ESCAPE.sub(lambda code: bytes.fromhex(code[1].decode()), string)
        self._depth, self._json_tail = depths[-1], b""
        if len(strings) == len(between):  # it ends inside a string, perhaps in the middle of an escape
            last = strings[-1]
            self._json_tail = b'"' + (last if len(last) <= _LONGEST_NAME else b"_" * _LONGEST_NAME + last[-1:])
        elif strings and len(strings[-1]) < _LONGEST_NAME and not between[-1].strip():
            self._json_tail = b'"' + strings[-1] + b'"'
