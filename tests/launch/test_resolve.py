from dataclasses import replace
from pathlib import Path
from unittest import mock

from hermes_bwrap.agents.hermes import adapter
from hermes_bwrap.launch import backends, resolve
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.profile.model import Agent
from tests.support.parts import part


def test_each_launch_looks_for_the_app_and_examines_the_agent_once(home, monkeypatch):
    monkeypatch.setattr(adapter, "find_desktop", find := mock.Mock(return_value=Path("/usr/bin/true")))
    monkeypatch.setattr(adapter, "examine", examine := mock.Mock(wraps=adapter.examine))
    profile = replace(HERMES, agent=Agent(path=part("AGENT")))
    for launches in (1, 2):
        resolver = resolve.Resolver(profile)
        resolve.resolve_app(profile, print, resolver)
        assert backends.prepare(profile, False, print, resolver)
        assert resolve.find_agent(profile, print, resolver).program == part("AGENT")
        assert (find.call_count, examine.call_count) == (launches, launches)
