"""Made-up addresses, and the answers that carry them."""

import pytest
from dnslib import RCODE, DNSRecord

from hermes_bwrap.network import dns, names


def test_the_table_is_bounded_and_keeps_the_names_in_use():
    table = names.NameTable()
    kept, forgotten = table.address_for("kept.example"), table.address_for("forgotten.example")
    for number in range(70_000):  # more than there are addresses
        assert table.address_for(f"{number}.example") != kept
        if number % 1000 == 0:
            assert table.address_for("kept.example") == kept
        if number == names.MOST_NAMES:
            assert table.name_at(forgotten) == forgotten
    assert table.name_at(kept) == "kept.example"


@pytest.mark.parametrize(
    ("labels", "kind", "code", "addresses"),
    [
        ((b"A", b"Example"), "A", RCODE.NOERROR, ["28.255.0.1"]),
        ((b"app", b"localhost"), "A", RCODE.NOERROR, ["127.0.0.1"]),
        ((b"a", b"example"), "AAAA", RCODE.NOERROR, []),
        ((b"a", b"example"), "TXT", RCODE.NOERROR, []),
        ((b"a.b", b"example"), "A", RCODE.NXDOMAIN, []),
        ((b"a\n", b"example"), "A", RCODE.NXDOMAIN, []),
        ((b"10", b"0", b"0", b"1"), "A", RCODE.NXDOMAIN, []),
    ],
)
def test_answers(labels, kind, code, addresses):
    reply = DNSRecord.parse(dns.answer(DNSRecord.question(labels, kind).pack(), names.NameTable().address_for))
    assert (reply.header.rcode, [str(record.rdata) for record in reply.rr]) == (code, addresses)
