"""The proxy's own replies to a sandbox, and the two exceptions that become error replies."""

from hermes_bwrap.network.rules import Decision, Destination

ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
TLS_ACCESS_DENIED = bytes((21, 3, 3, 0, 2, 2, 49))  # an alert record: fatal, access_denied
TLS_INTERNAL_ERROR = bytes((21, 3, 3, 0, 2, 2, 80))

BAD_REQUEST = "400 Bad Request"
FORBIDDEN = "403 Forbidden"
HEAD_TOO_LARGE = "431 Request Header Fields Too Large"
BAD_GATEWAY = "502 Bad Gateway"
UNAVAILABLE = "503 Service Unavailable"

NO_HOST = "(invalid)"


class Refused(Exception):
    """The proxy refuses a request or a tunnel. The decision is reported."""

    def __init__(self, decision: Decision, status: str = FORBIDDEN) -> None:
        super().__init__(decision.reason)
        self.decision = decision
        self.status = status

    @classmethod
    def because(cls, reason: str, destination: Destination | None = None, status: str = FORBIDDEN) -> "Refused":
        """Return a refusal that no rule would lift. The reason must not quote the sandbox."""
        host, port = (destination.host, destination.port) if destination else (NO_HOST, 0)
        return cls(Decision(host, port, False, reason), status)

    def reply(self, section: str) -> bytes:
        decision = self.decision
        what = "this request" if decision.host == NO_HOST else Destination(decision.host, decision.port)
        fix = f" To permit it, {decision.fix} under [{section}] in the sandbox's profile." if decision.fix else ""
        return response(self.status, f"hermes-bwrap refused {what}: {decision.reason}.{fix}")


class Unreachable(Exception):
    """The destination is allowed, but the lookup, the connection or the server's response failed."""

    def __init__(self, destination: Destination, cause: str) -> None:
        super().__init__(f"hermes-bwrap could not reach {destination}: {cause}.")
        self.cause = cause

    def reply(self) -> bytes:
        return response(BAD_GATEWAY, str(self))


def response(status: str, text: str) -> bytes:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {len(body)}\r\n"
    return f"{head}Connection: close\r\n\r\n".encode() + body
