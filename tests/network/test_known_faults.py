"""Faults that other allow-list proxies have shipped. Each refusal stands beside a control that gets through."""

from ipaddress import ip_address

import pytest

from hermes_bwrap.network.proxy_replies import TLS_ACCESS_DENIED
from tests.network.sockets import read_all, read_exactly, read_until
from tests.network.world import OWN, PUBLIC, client_hello


@pytest.mark.parametrize(("allow", "status"), [([], 403), (["a.test"], 200)])
def test_an_empty_list_allows_nothing(world, allow, status):
    world.start(allow)
    assert world.status("a.test:443") == status


@pytest.mark.parametrize("character", ["\0", "\r", "\n", "\r\n", "%00", "\x1b"])
def test_nul_cr_or_lf_in_a_host_name(world, character):
    world.start(["*.a.test"])
    assert world.status(f"evil.test{character}.a.test:443") == 403
    assert world.lookups == []
    assert "evil" not in repr(world.decisions)
    assert world.status("evil.test.a.test:443") == 200


@pytest.mark.parametrize("host", ["[fe80::1%lo]", "[fe80::1%25lo]", "[::1%x.a.test]", "::1%x.a.test"])
def test_ipv6_zone_ids(world, host):
    world.start(["[fe80::1]", "*.a.test"])
    assert world.status(f"{host}:443") == 403
    assert world.status("[fe80::1]:443") == 200


@pytest.mark.parametrize(
    "host",
    ["2130706433", "0177.0.0.1", "0x7f000001", "0x7f.0.0.0x1", "127.1", "0", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]"],
)
def test_addresses_in_decimal_octal_hex_or_mapped_form(world, host):
    world.start(["*"])
    assert world.status(f"{host}:443") == 403
    assert world.lookups == world.dialled == []
    assert world.status(f"{PUBLIC}:443") == 200


@pytest.mark.parametrize("host", ["BAD.test", "bad.test.", "Bad.Test."])
def test_upper_case_and_a_trailing_dot(world, host):
    world.start(["*"], deny=["bad.test"])
    assert world.status(f"{host}:443") == 403
    assert world.status("GOOD.test.:443") == 200
    assert world.lookups == ["good.test"]


@pytest.mark.parametrize("host", ["badexample.test", "example.test", "example.test.evil.test"])
def test_a_wildcard_matches_whole_labels_only(world, host):
    world.start(["*.example.test"])
    assert world.status(f"{host}:443") == 403
    assert world.status("a.b.example.test:443") == 200


def test_an_allowed_host_does_not_open_every_port(world):
    world.start(["a.test"])
    assert world.status("a.test:22") == 403
    assert world.status("a.test:443") == 200


@pytest.mark.parametrize("addresses", [["127.0.0.1"], ["10.0.0.1"], ["::ffff:10.0.0.1"], [PUBLIC, "fd00::1"]])
def test_a_name_that_resolves_to_a_private_address(world, addresses):
    world.dns["inner.a.test"] = addresses
    world.start(["*.a.test"])
    assert world.status("inner.a.test:443") == 403
    assert world.dialled == []
    assert world.status("outer.a.test:443") == 200


def test_the_address_that_was_checked_is_the_one_dialled(world):
    answers = iter([PUBLIC, "127.0.0.1"])
    world.start(["a.test"], resolve=lambda _: [ip_address(next(answers))])
    assert world.status("a.test:443") == 200
    assert world.status("a.test:443") == 403
    assert world.dialled == [([PUBLIC], 443)]


def test_a_refused_name_is_never_looked_up(world):
    world.start(["*.a.test"], deny=["no.a.test"])
    assert [world.status(f"{host}:443") for host in ("secret.b.test", "no.a.test", "yes.a.test")] == [403, 403, 200]
    assert world.lookups == ["yes.a.test"]


def test_another_tenant_by_tls_server_name(world):
    world.start(["*.a.test"])
    client, server = world.tunnel("www.a.test:443")
    client.sendall(client_hello("tenant.test"))
    assert (read_all(client), read_all(server)) == (TLS_ACCESS_DENIED, b"")
    assert [decision.allowed for decision in world.decisions] == [True, False]

    client, server = world.tunnel("www.a.test:443")
    client.sendall(hello := client_hello("www.a.test"))
    assert read_exactly(server, len(hello)) == hello


def test_another_tenant_by_host_header_inside_a_tunnel(world):
    world.start(["a.test:80"])
    client, server = world.tunnel("a.test:80")
    client.sendall(b"GET / HTTP/1.1\r\nHost: tenant.test\r\n\r\n")
    assert read_all(client).startswith(b"HTTP/1.1 403 ")
    assert read_all(server) == b""

    client, server = world.tunnel("a.test:80")
    client.sendall(b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n")
    assert b"Host: a.test\r\n" in read_until(server, b"\r\n\r\n")


def test_another_tenant_by_host_header_in_plain_http(world):
    world.start(["a.test:80"])
    assert read_all(world.client(b"GET http://a.test/ HTTP/1.1\r\nHost: b.test\r\n\r\n")).startswith(b"HTTP/1.1 403 ")
    assert world.dialled == []
    world.client(b"GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n")
    assert read_until(world.accept(), b"\r\n") == b"GET / HTTP/1.1\r\n"


@pytest.mark.parametrize("host", [OWN, f"[::ffff:{OWN}]", "me.test"])
@pytest.mark.parametrize(("allow", "status"), [(["*"], 403), (["*", OWN], 200)])
def test_the_machines_own_global_address_is_private(world, host, allow, status):
    world.dns["me.test"] = [OWN]
    world.start(allow)
    assert world.status(f"{host}:443") == status
