"""Pure checks: none of these links is opened."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_bwrap.desktop.links import question
from hermes_bwrap.desktop.urls import Refused, check


@pytest.mark.parametrize(
    ("given_url", "url", "shown"),
    [
        ("HTTPS://Example.COM", "https://example.com", "Open example.com?"),
        ("http://[0::1]:080/a%20b?c=d#e", "http://[::1]:80/a%20b?c=d#e", "Open [::1]:80?"),
        ("https://\u0430pple.example/ü", "https://xn--pple-43d.example/%C3%BC", "Open xn--pple-43d.example?"),
        ("https://a.example/ `x` $y'\"\\", "https://a.example/%20%60x%60%20%24y%27%22%5C", "Open a.example?"),
        ("https://a.example#@b.example", "https://a.example#@b.example", "Open a.example?"),
        ("mailto:a+b@c.example?Body=1%0A2", "mailto:a%2Bb@c.example?body=1%0D%0A2", "Write to a+b@c.example?"),
        ("mailto:?subject=x',attachment='/a", "mailto:?subject=x%27%2Cattachment%3D%27%2Fa", "Write a mail?"),
    ],
)
def test_a_link_is_rebuilt_and_its_destination_shown(given_url, url, shown):
    link = check(given_url.encode())
    assert (link.url, question(link, "the app")[0]) == (url, shown)


@pytest.mark.parametrize(
    "url",
    [
        *("", "--help", " https://a.example", "/etc/passwd", "file:///etc/passwd", "javascript:1", "hermes://a"),
        *("http:a.example", "http:///a.example", "http\u017f://a.example", "https://-a.example"),
        *("https://bank.example@evil.example", "https://evil.example\\.bank.example", "https://a%2eexample"),
        *("https://evil.example\uff0f.bank.example", "https://a..example", "https://a b.example"),
        *("http://2130706433", "http://0x7f.1", "http://127.1", "http://0177.0.0.1", "http://[::1%25lo]"),
        *("http://a.example:0", "http://a.example:65536", "http://a.example:"),
        *(f"https://a.example/{character}" for character in "\0\n\x1b\x7f\x85\u202e\u2066\u200f\u2028\udcff"),
        pytest.param("https://a.example/" + "a" * 8192, id="long"),
        pytest.param("https://" + "a." * 127 + "example", id="long host"),
        *(f"mailto:a@b.example?{name}=/etc/passwd" for name in ("attach", "ATTACHMENT", "%61ttach", "subject=&insert")),
        *("mailto:a@b.example%3Fattach=/a", "mailto:-a@b.example", "mailto:a@b.example?subject=%0ABcc:c@d.example"),
        "mailto:" + "a@b.example," * 6,
    ],
)
def test_refused(url):
    with pytest.raises(Refused):
        check(url.encode(errors="surrogateescape"))


def test_length_hides_neither_the_real_host_nor_a_recipient():
    summary, body = question(check(f"https://bank.example.{'a.' * 100}evil.example/{'b' * 5000}".encode()), "the app")
    assert summary.startswith("Open …") and summary.endswith(".evil.example?")
    assert len(summary) < 50 and len(body) < 300
    summary, body = question(check(f"mailto:a@b.example?body={'c' * 5000}&bcc=d@e.example".encode()), "the app")
    assert "2 recipients" in summary and body.startswith("a@b.example\nd@e.example\n")


@pytest.mark.parametrize("host", ["localhost", "a.localhost.", "router", "10.0.0.1", "[::ffff:7f00:1]"])
def test_a_local_host_is_pointed_out(host):
    assert check(f"http://{host}/".encode()).is_local
    assert not check(f"http://a.example/{host}".encode()).is_local


_PARTS = st.sampled_from([*"@:/?#&=%[].,-\\", "a", "1", "a.example", "to=", "body=", "%0A", "%ff", "xn--"])


@settings(deadline=None, max_examples=400, database=None)
@given(st.sampled_from(["http://", "mailto:"]), st.lists(_PARTS | st.text(max_size=2), max_size=8))
def test_whatever_passes_is_plain_and_passes_unchanged(scheme, parts):
    try:
        link = check("".join([scheme, *parts]).encode())
    except Refused:
        return
    assert re.fullmatch(r"(http://|mailto:)[\w%/?#\[\]@!&()*+,;=:.~-]*", link.url, re.ASCII)
    assert check(link.url.encode()).url == link.url


@pytest.mark.parametrize(
    ("query", "callback"),
    [
        ("a=b&redirect_uri=http%3A%2F%2F127.0.0.1%3A4321%2Fcallback", ("127.0.0.1", 4321)),
        ("callback_url=http://LOCALHOST:1455", ("127.0.0.1", 1455)),
        ("redirect_uri=http%3A%2F%2F%5B::1%5D:4321/", ("::1", 4321)),
        ("redirect_uri=http://127.0.0.1:4321@other.example/", None),
        ("redirect_uri=http://localhost.other.example:4321/", None),
        ("redirect_uri=http://192.168.1.5:4321/", None),
        ("redirect_uri=http://127.0.0.1:0080/", None),
        ("redirect_uri=http://127.0.0.1:65536/", None),
        ("q=http://127.0.0.1:4321/", None),
    ],
)
def test_a_callback_on_the_loopback_is_recognised(query, callback):
    assert check(f"https://login.example/authorize?{query}".encode()).callback == callback
