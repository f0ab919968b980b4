"""What the agent may ask for, with the real `grant` behind it and a user who says no."""

import asyncio
import socket
from types import SimpleNamespace

import pytest

from hermes_bwrap import api
from hermes_bwrap.permissions import request_server


def replies(*requests, choice="deny", is_busy=False):
    """Return the reply to each request, and the text of each question."""
    asked = []

    async def ask(summary, body, *_, **__):
        asked.append(body)
        return choice

    async def send_all():
        prompts = SimpleNamespace(ask=ask, app_name="A", is_busy=lambda: is_busy)
        services = SimpleNamespace(prompts=prompts, say=print, announce=print)
        server = request_server.RequestServer(api.load_profile(), services)
        for request in requests:
            ours, theirs = socket.socketpair()
            with ours, theirs:
                theirs.sendall(request)
                theirs.shutdown(socket.SHUT_WR)
                ours.setblocking(False)
                await server.serve(ours)
                yield theirs.recv(4096).decode()

    async def collect():
        return [reply async for reply in send_all()]

    return asyncio.run(collect()), asked


@pytest.mark.parametrize(
    "wrong",
    [
        *(b"--allow\0%s\0why" % host for host in (b"*", b"*.example.com", b"a.example:*", b"@none", b"a b", b"")),
        *(b"--forward\0%s\0why" % port for port in (b"0", b"70000", b"--app")),
        *(b"--ro\0%s\0why" % path for path in (b"/", b"/sandbox/home", b"/tmp/\xff", b"/a" * 200)),
        b"--env\0A=b\0why",
        b"--ro\0/usr",
        b"",
    ],
    ids=range(16),
)
def test_what_cannot_be_asked(home, wrong):
    (reply,), asked = replies(wrong)
    assert reply.startswith("2That cannot be asked for") and asked == []


def test_a_name_is_shown_as_it_is_and_a_preset_with_its_hosts(home):
    (home / "a\nb\u202e").mkdir()
    _, asked = replies("--ro\0/sandbox/home/a\nb\u202e/../a\nb\u202e\0why".encode(), b"--allow\0@pypi\0why")
    assert asked[0].startswith(f"{home}/a\\nb\\u202e\n") and "files.pythonhosted.org" in asked[1]


def test_a_hidden_folder_gets_a_warning(home):
    (home / ".notes").mkdir()
    assert "keys and logins" in replies(b"--ro\0/sandbox/home/.notes\0why")[1][0]


def test_what_only_the_user_may_name_cannot_be_asked(home):
    for name in (".ssh/keys", "code/private/inner", "code/.git/hooks", "bare/objects", "bare/HEAD", "bare/hooks"):
        (home / name).mkdir(parents=True)
    api.grant(api.load_profile(), ro=[home / "code"], deny=[home / "code/private"])
    paths = (b".ssh", b".ssh/keys", b"code/private/inner", b"code/.git/hooks", b"bare/hooks", b"absent")
    found, asked = replies(*(b"--ro\0/sandbox/home/%s\0why" % path for path in paths))
    assert set(found) == {found[-1]} and asked == []


def test_a_long_chain_of_links_is_refused(home):
    for number in range(2000):
        (home / str(number)).symlink_to(str(number + 1))
    assert replies(b"--ro\0/sandbox/home/0\0why")[0][0].startswith("2That cannot be asked for")


def test_it_is_told_when_other_questions_leave_no_room(home):
    assert "too many" in replies(b"--forward\x008000\0why", is_busy=True)[0][0]


def test_what_is_saved_but_not_in_force_is_not_called_granted(home):
    assert replies(b"--forward\x008000\0why", choice="allow")[0][0].startswith("3The user allowed it, but")


def test_refused_requests_count_against_the_limit(home):
    found, asked = replies(*[b""] * request_server.MOST_PER_MINUTE, b"--forward\x008000\0why")
    assert "too many" in found[-1] and asked == []
