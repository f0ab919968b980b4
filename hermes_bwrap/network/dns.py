"""Answer a DNS query with a made-up address. No I/O, and no query goes any further."""

from collections.abc import Callable

from dnslib import CLASS, OPCODE, QTYPE, RCODE, RR, A, DNSHeader, DNSRecord

from hermes_bwrap.profile.hosts import literal_address, normalise_host

MAX_QUERY = 1232
SECONDS_VALID = 60


def answer(untrusted_query: bytes, address_for: Callable[[str], str]) -> bytes:
    """Return the reply, or nothing for what is no query. Only IPv4 addresses exist."""
    try:
        query = DNSRecord.parse(untrusted_query)
        (question,) = query.questions
        if query.header.qr or query.header.opcode != OPCODE.QUERY:
            return b""
        name = _host(question.qname.label)
        code = RCODE.NOERROR if name else RCODE.NXDOMAIN
        reply = DNSRecord(DNSHeader(id=query.header.id, qr=1, aa=1, rd=query.header.rd, ra=1, rcode=code), q=question)
        reply.pack()
    except Exception:  # dnslib lets many kinds through
        return b""
    if name and (question.qtype, question.qclass) == (QTYPE.A, CLASS.IN):
        address = "127.0.0.1" if f".{name}".endswith(".localhost") else address_for(name)
        reply.add_answer(RR(question.qname, QTYPE.A, ttl=SECONDS_VALID, rdata=A(address)))
    return bytes(reply.pack())


def _host(untrusted_labels: tuple[bytes, ...]) -> str | None:
    try:
        name = normalise_host(b".".join(untrusted_labels).decode("latin-1"))
    except ValueError:
        return None
    return name if literal_address(name) is None and name.count(".") + 1 == len(untrusted_labels) else None
