"""What the proxy is given for a connection to a host that has a held key. It crosses to the proxy as JSON."""

from typing import TypedDict


class HeldKey(TypedDict):
    """A key, and the placeholder that stands for it in the sandbox."""

    name: str  # its variable
    value: str  # empty on a port or a protocol on which it must not be sent
    placeholder: str
    header: str  # in lower case; empty for whichever of the usual headers has the placeholder


class Inspection(TypedDict):
    """The keys of one host, and the certificate with which the proxy ends the sandbox's TLS."""

    keys: list[HeldKey]
    certificate: str  # for this host, followed by its private key, in PEM
