"""What an answer can open, and rules that change under open connections."""

from pathlib import Path

import pytest

from hermes_bwrap.network.rules import Destination, decide
from hermes_bwrap.network.user_answers import Answer, Answers
from hermes_bwrap.permissions.network import egress_proxy
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.profile.hosts import HostRule
from hermes_bwrap.profile.model import Agent, Profile
from tests.network.sockets import read_all, read_until
from tests.network.world import OWN, PUBLIC, policy

SSH = b"SSH-2.0-test\r\n"


def yes(destination):
    return Answer("the user said so", (destination.rule,))


def relayed(world, authority):
    client, server = world.tunnel(authority)
    client.sendall(SSH)
    read_until(server, SSH)
    return client, server


def test_nothing_is_looked_up_before_the_answer(world):
    seen = []
    world.start(ask=lambda destination: seen.append(list(world.lookups)) or yes(destination))
    assert world.status("a.test:443") == 200
    assert (seen, [each.reason for each in world.decisions]) == ([[]], ["the user said so"])


@pytest.mark.parametrize(
    "authority",
    ["denied.test:443", "a.test:25", "localhost:80", "[::1]:80", "10.0.0.1:80", f"{OWN}:80", "*:443", "a.test:*"],
)
def test_what_is_never_asked_about(world, authority):
    asked = []
    world.start(deny=["denied.test", "*:25"], ask=lambda destination: asked.append(destination) or yes(destination))
    assert (world.status(authority), asked) == (403, [])


def test_a_yes_does_not_open_a_private_address_behind_the_name(world):
    world.dns["a.test"] = ["10.0.0.1"]
    world.start(ask=yes)
    assert (world.status("a.test:443"), world.dialled) == (403, [])


@pytest.mark.parametrize("rules", [policy(["b.test:22"]), policy(["*:22"], [PUBLIC])], ids=["revoked", "denied"])
def test_a_change_ends_the_connections_that_it_refuses_and_no_others(world, rules):
    world.dns |= {"b.test": ["11.0.0.2"], "once.test": ["11.0.0.3"]}
    proxy = world.enter_context(world.proxy(["a.test:22", "b.test:22"], ask=yes))
    ended, *kept = (relayed(world, f"{name}.test:22") for name in ("a", "b", "once"))
    proxy.change_policy(lambda _: rules)
    assert [read_all(end) for end in ended] == [b"", b""]
    for client, server in kept:
        client.sendall(b"still here")
        read_until(server, b"still here")
    assert [(each.host, each.allowed) for each in world.decisions[3:]] == [("a.test", False)]


def test_how_long_answers_stand():
    answers = Answers()
    answers.allow_once("once", (HostRule("once"),), 0)
    answers.silence("silence", 0)
    answers.deny("deny")

    def standing(now):
        return [subject for subject in ("once", "silence", "deny", "other") if answers.standing(subject, now)]

    assert [standing(now) for now in (59, 60, 300)] == [["once", "silence", "deny"], ["once", "deny"], ["deny"]]
    for number in range(1100):
        answers.silence(str(number), 1000 + number)
    assert standing(300) == ["deny"] and answers.standing("0", 1000) is None


@pytest.mark.parametrize(("role", "allowed"), [("agent", True), ("app", False)])
def test_the_providers_are_the_agents_alone(role, allowed):
    rules = egress_proxy.policy(Grantee(Profile("a", agent=Agent()), role, Path("/nonexistent")))
    assert decide(rules, Destination("openrouter.ai", 443)).allowed is allowed
