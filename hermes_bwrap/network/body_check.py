"""Find a credential among the fields of a request's body, as it streams. No I/O.

Only the names of top-level fields count, so a prompt or a tool's schema may say "api_key". The read that completes such
a name is refused, and so the server never gets the value.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, chain, repeat
from operator import sub

from hermes_bwrap.network.credentials import SECRET_FIELD, CredentialError, Headers, plain_name

_LONGEST_NAME = 256
_FORM_NAME = re.compile(rb"[&;]([^&;=]{1,%d})=" % _LONGEST_NAME)
_PART_NAME = re.compile(rb';\s*(?i:name)\*?\s*=\s*"?(?:[\w-]*\'\w*\')?([^";\r\n]{1,%d})[";\r\n]' % _LONGEST_NAME)
_BOUNDARY = re.compile(rb"""(?i);\s*boundary=("?)([\w'()+,./:=?-]{1,70})\1\s*(?:;|$)""")
_LONGEST_PART_HEAD = 8192
# By host, the targets whose body is a file. Clients send it under any type, and Google's SDKs as JSON.
_FILE_UPLOADS = {
    "generativelanguage.googleapis.com": re.compile(rb"/upload/[\w/:-]+\?upload_id="),
    "uploads.github.com": re.compile(rb"/repos/"),
}
_BEFORE_JSON = b" \t\r\n\xef\xbb\xbf"
_ESCAPE = re.compile(rb"\\u00([0-7][0-9a-fA-F])")


class BodyCheck:
    """Raises CredentialError for a body that has a credential, or that cannot be read."""

    def __init__(self, host: str, untrusted_target: bytes, untrusted_headers: Headers) -> None:
        stated = b",".join(value for name, value in untrusted_headers if name.lower() == b"content-type")
        kind, is_file = stated.lower(), host in _FILE_UPLOADS and _FILE_UPLOADS[host].match(untrusted_target)
        codings = {value.lower() for name, value in untrusted_headers if name.lower() == b"content-encoding"}
        if codings - {b"identity"} and not re.fullmatch(rb"application/x-git-[a-z-]+", kind):
            raise CredentialError("its body is compressed, so it cannot be checked for credentials")
        self._says_json = b"json" in kind and b"multipart" not in kind and not is_file
        self._is_form = b"urlencoded" in kind or not (kind or is_file)
        self._boundary = _boundary(stated) if b"multipart" in kind else b""
        self._form_tail, self._part_tail = b"&", b""
        self._is_json = False if is_file else None  # by its first character, as many servers ignore the stated type
        self._json_tail = b""
        self._depth = 0

    def feed(self, untrusted_data: bytes) -> None:
        if self._says_json and b"\0" in untrusted_data:
            raise CredentialError("its JSON is not in UTF-8, so it cannot be checked for credentials")
        for name in chain(*(read(untrusted_data) for read in (self._form_names, self._part_names, self._json_names))):
            if SECRET_FIELD.fullmatch(plain_name(name)):
                raise CredentialError("its body has a field for a credential, and this host takes only the held key")

    def _form_names(self, untrusted_data: bytes) -> Iterator[bytes]:
        if self._is_form:
            yield from _FORM_NAME.findall(text := self._form_tail + untrusted_data)
            self._form_tail = text[-2 * _LONGEST_NAME :]

    def _part_names(self, untrusted_data: bytes) -> Iterator[bytes]:
        """Yield the names in each part's headers. Its content is a file's, which may say anything."""
        if not self._boundary:
            return
        text = self._part_tail + untrusted_data
        self._part_tail = text[1 - len(self._boundary) :]
        for part in text.split(self._boundary)[1:]:
            head, end, _ = part.partition(b"\r\n\r\n")
            if len(head) > _LONGEST_PART_HEAD:
                raise CredentialError("a part of its body has headers that are too long to check")
            yield from _PART_NAME.findall(head + end)
            self._part_tail = text[1 - len(self._boundary) :] if end else self._boundary + part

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


def _boundary(untrusted_type: bytes) -> bytes:
    """Return what stands before each part, if no server could take another text for it."""
    found = _BOUNDARY.search(untrusted_type)
    if not found or b"boundary" in untrusted_type.replace(found[0], b";", 1).lower():
        raise CredentialError("its multipart body has no clear boundary, so it cannot be checked for credentials")
    return b"--" + found[2]
