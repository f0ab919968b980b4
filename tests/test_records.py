import dataclasses
import pprint
from pathlib import Path

import pytest

from hermes_bwrap.profile.model import App, Profile
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox.plan import Link, ReadOnly, Text


def test_fields_are_inherited_and_given_by_place_by_name_or_by_default():
    mount = ReadOnly("/a", reason="why", source=Path("/b"))
    assert vars(mount) == {"target": "/a", "reason": "why", "source": Path("/b"), "optional": False, "origin": ""}
    assert repr(Link("/a", "why", "b")) == "Link(target='/a', reason='why', destination='b')"


@pytest.mark.parametrize(
    ("values", "named"),
    [(("/a", "why"), {}), (("/a", "why", "b", "c"), {}), (("/a", "why", "b"), {"to": 1}), (("/a", "b"), {"target": 1})],
)
def test_wrong_arguments_are_refused(values, named):
    with pytest.raises(TypeError, match="Link takes target, reason, destination"):
        Link(*values, **named)


def test_equal_by_kind_and_values():
    links = {Link("/a", "why", "b"), Link("/a", "why", "b"), Link("/a", "why", "c")}
    assert len(links) == 2 and Text("/a", "why", "b") not in links


def test_it_cannot_be_changed():
    profile = Profile("p")
    with pytest.raises(AttributeError):
        profile.name = "q"
    with pytest.raises(AttributeError):
        del profile.name
    assert (replace(profile, name="q"), profile) == (Profile("q"), Profile("p"))


def test_dataclasses_takes_it_for_one_of_its_own():
    profile = dataclasses.replace(Profile("p"), app=App(args=("x",)))
    assert dataclasses.asdict(profile)["app"]["args"] == ("x",)
    assert dataclasses.fields(Profile)[1].metadata == {"table": App}
    assert pprint.pformat(profile, width=20).startswith("Profile(name='p'")
