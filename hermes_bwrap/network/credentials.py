"""Put a held key in its header, and keep every other credential out of a request's head. No I/O."""

import base64
import re
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from hermes_bwrap.network.inspection import HeldKey

Headers = list[tuple[bytes, bytes]]

_USUAL_HEADERS = (b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key")
# These three patterns are for names that have been through `plain_name`.
SECRET_FIELD = re.compile(
    rb"(x|xgoog)?apikey|(access|api|auth|bearer|oauth|private|refresh)token|client(secret|assertion)|authorization"
)
_SECRET_PARAMETER = re.compile(
    rb"key|token|auth|jwt|sig|bearer|httpheaders|.*(password|secret|credentials?|signature|authorization|assertion)"
    rb"|.*(api|access|auth|bearer|private|refresh|security|session|subscription)(key|token)"
)
_ORDINARY_PARAMETERS = {"api.github.com": b"key"}  # there it names a cache
_REMOVED_HEADER = re.compile(
    rb".*(auth(?!or$)|apikey|secret|passw|credential|cookie|signature|jwt|bearer).*"
    rb"|.*token|(?!secwebsocketkey$|x?idempotencykey$).*key"
    # A server may take these for the request's method, host or target.
    rb"|x(http)?method(override)?|forwarded|x(forwarded|original)?host|x(original|rewrite)ur[il]"
)
_SECRET_SUBPROTOCOL = re.compile(rb"key|token|bearer|auth|secret|[^,\s]{40}", re.IGNORECASE)
_USUAL_SCHEME = re.compile(rb"(bearer|token)( +|$)", re.IGNORECASE)
_ANY_SCHEME = re.compile(rb"([A-Za-z-]{1,19} +)?")
_LOGIN_NAME = re.compile(rb"[^:]{0,19}|[\w.+-]+@[\w.-]+")  # too short for a token, or an email address
_HEADER_VALUE = re.compile(r"[!-~]+( [!-~]+)*")


class CredentialError(Exception):
    """A request must be refused. The message quotes neither the request nor a key."""


def plain_name(untrusted_name: bytes) -> bytes:
    """Return a name without the differences that some server ignores: case, punctuation, % codes and an index."""
    decoded = unquote_to_bytes(unquote_to_bytes(untrusted_name))
    return re.sub(rb"[^a-z0-9]", b"", decoded.lower().partition(b"[")[0])


class CredentialFilter:
    """Rewrites the target and headers of one request. Raises CredentialError."""

    def __init__(self, keys: Sequence[HeldKey], host: str) -> None:
        self._ordinary_parameter = _ORDINARY_PARAMETERS.get(host)
        self._keys = {key["placeholder"].encode(): key for key in keys}
        self._key_headers = {*_USUAL_HEADERS, *(key["header"].encode() for key in keys)}
        self.secrets = {key["value"].encode() for key in keys if key["value"]}  # with each form that is sent
        self.has_removed = False

    def rewrite(self, untrusted_target: bytes, untrusted_headers: Headers) -> tuple[bytes, Headers]:
        target, moved = self._rewrite_target(untrusted_target)
        headers, filled = [], set()
        for name, untrusted_value in untrusted_headers:
            if (lower := name.lower()) in self._key_headers:
                if lower in filled:
                    raise CredentialError("it repeats a header that carries a credential")
                filled.add(lower)
                if value := self._fill(lower, untrusted_value):
                    moved.pop(lower, None)
                    headers.append((name, value))
            elif _REMOVED_HEADER.fullmatch(plain_name(name)):
                self.has_removed = True
            elif plain_name(name) == b"secwebsocketprotocol" and _SECRET_SUBPROTOCOL.search(untrusted_value):
                raise CredentialError("it has a credential in a WebSocket subprotocol")
            else:
                headers.append((name, untrusted_value))
        return target, [*headers, *moved.items()]

    def _rewrite_target(self, untrusted_target: bytes) -> tuple[bytes, dict[bytes, bytes]]:
        """Return the target without a `key` parameter that holds a placeholder, and the header that replaces it."""
        path, mark, query = untrusted_target.partition(b"?")
        decoded_path = unquote_to_bytes(unquote_to_bytes(path))
        if b".." in re.split(rb"[/\\;]", decoded_path):
            raise CredentialError('its path has a ".." segment')
        kept, moved = [], {}
        for parameter in query.split(b"&"):
            name, _, value = parameter.partition(b"=")
            if name == b"key" and (key := self._keys.get(placeholder := unquote_to_bytes(value))):
                header = key["header"].encode() or b"x-goog-api-key"
                moved[header] = self._value(header, placeholder)
            else:
                kept.append(parameter)
        query = b"&".join(kept)
        for name in re.findall(rb"[?&;#]([^?&;#=]*)=", decoded_path + b"?" + query):
            if name != self._ordinary_parameter and _SECRET_PARAMETER.fullmatch(plain_name(name)):
                raise CredentialError("it has a credential in its URL, and this host takes only the held key")
        return path + (mark + query if kept else b""), moved

    def _fill(self, header: bytes, untrusted_value: bytes) -> bytes:
        """Return a header's value with the key for the placeholder, or nothing if it has no credential."""
        if header == b"authorization" and untrusted_value[:6].lower() == b"basic ":
            return b"Basic " + self._fill_basic(untrusted_value[6:].strip())
        scheme = _USUAL_SCHEME.match(untrusted_value) if header == b"authorization" else None
        if not scheme and any(key["header"].encode() == header for key in self._keys.values()):
            scheme = _ANY_SCHEME.match(untrusted_value)
        start = scheme.end() if scheme else 0
        return untrusted_value[start:] and untrusted_value[:start] + self._value(header, untrusted_value[start:])

    def _fill_basic(self, untrusted_encoded: bytes) -> bytes:
        try:
            user, _, password = base64.b64decode(untrusted_encoded, validate=True).partition(b":")
        except ValueError:
            raise CredentialError("its Authorization header is not valid base64") from None
        if password in self._keys:
            login = self._login_name(user) + b":" + self._value(b"authorization", password)
        else:
            login = self._value(b"authorization", user) + b":" + self._login_name(password)
        self.secrets.add((encoded := base64.b64encode(login)).rstrip(b"="))
        return encoded

    def _login_name(self, untrusted_name: bytes) -> bytes:
        """Return the half of a Basic login that is not the key. GitHub takes a token in either half."""
        if _LOGIN_NAME.fullmatch(untrusted_name):
            return untrusted_name
        self.has_removed = True
        return b"x-oauth-basic"

    def _value(self, header: bytes, untrusted_placeholder: bytes) -> bytes:
        if (key := self._keys.get(untrusted_placeholder)) is None:
            raise CredentialError("it has a credential that is not the held key, and this host takes no other")
        if header not in ((key["header"].encode(),) if key["header"] else _USUAL_HEADERS):
            raise CredentialError(f"the held key {key['name']} belongs in another header")
        if not key["value"]:
            raise CredentialError(f"the held key {key['name']} is not sent to this port, or without TLS")
        if not _HEADER_VALUE.fullmatch(key["value"]):
            raise CredentialError(f"the held key {key['name']} has a character that no header can carry")
        return key["value"].encode()
