"""The answers to a sandbox's DNS queries, and the launcher's reading of the proxy's requests."""

import json
from contextlib import ExitStack
from ipaddress import IPv4Address
from types import SimpleNamespace

from dnslib import DNSRecord

from hermes_bwrap.network import dns, names, proxy_channel
from hermes_bwrap.permissions.network.proxy_requests import ProxyRequests, ProxyServices
from hermes_bwrap.profile.hosts import normalise_host
from tests.fuzz.target import Target


def query(data):
    asked = []

    def address_for(name):
        asked.append(name)
        return names.NameTable().address_for(name)

    reply = dns.answer(data, address_for)
    assert len(asked) <= 1 and all(normalise_host(name) == name for name in asked)
    if asked:
        (record,) = DNSRecord.parse(reply).rr
        assert reply[:2] == data[:2] and IPv4Address(str(record.rdata)) in names.ADDRESSES
    assert len(reply) <= 600


def request(data):
    """Only what `_read` takes for a broken proxy may be raised, and only checked names get any further."""
    passed = []
    broker = SimpleNamespace(announce=passed.append)
    launch = SimpleNamespace(log=lambda name: None, stack=ExitStack(), reloads=[], key_sources={})
    services = ProxyServices(SimpleNamespace(services=launch))
    services.brokers["app"] = broker
    requests = ProxyRequests(None, services, None)
    requests._on_a_thread = requests._send = lambda *_: None
    try:
        requests._handle(proxy_channel.receive_request(SimpleNamespace(recv=lambda size: data[:size])))
    except (ValueError, KeyError):
        return
    for each in (*passed, *(connection.destination for connection in requests._services.connections.values())):
        assert each.host == "(invalid)" or (normalise_host(each.host) == each.host and 0 < each.port < 65536)
    assert all(decision.reason.isprintable() for decision in passed)


QUERIES = [bytes(DNSRecord.question(name, kind).pack()) for name, kind in (("a.example", "A"), ("b.c.d", "AAAA"))]
REQUESTS = [
    ["dial", 1, "app", "a.example", 443],
    ["report", "app", "a.example", 443, False, "a reason\n"],
    ["address", 2, "a.example"],
    ["name", 3, "28.255.0.1"],
    ["closed", 1],
]
TARGETS = [
    Target(query, QUERIES, [b"\xc0\x0c", b"\x3f", b"\0\1", b"."]),
    Target(request, [json.dumps(each).encode() for each in REQUESTS], [b"[", b"true", b"-1", b"1e9", b'"\\u0000"']),
]
