"""What container mode refuses before anything starts, and what it asks of the engine."""

import pytest

from hermes_bwrap.agents.hermes import container_image
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.backends.container.backend import plan_for, prepare
from hermes_bwrap.launch.backends.container.engine import find_engine
from hermes_bwrap.launch.backends.container.mounts import binds
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.profile.model import Container
from hermes_bwrap.sandbox.plan import Hidden, Plan, PlanFragment, in_place
from tests.support.parts import stand_in_engines

IMAGE = "localhost/agent"


@pytest.fixture(autouse=True)
def engines(tmp_path, monkeypatch):
    folder = stand_in_engines(tmp_path / "engines")
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def prepared(tmp_path, monkeypatch):
    home = tmp_path / "home"
    for folder in (".config/hermes-bwrap", "Sandboxes/hermes", "code"):
        (home / folder).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))

    def prepared(text, runtime="runsc"):
        start = f'[agent]\nmode = "container"\ncontainer.image = "{IMAGE}"\ncontainer.runtime = "{runtime}"\n'
        (home / ".config/hermes-bwrap/hermes.toml").write_text(start + text)
        return prepare(load_profile("hermes"), False, print)

    return prepared


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('path = "~/code"', "agent.path"),
        ('files.read = ["~/code"]', "agent.files.read"),
        ('files.write = ["~/code"]', "agent.files.write"),
        ('files.deny = ["~/Sandboxes/hermes/not-yet"]', "agent.files.deny"),
        ('[app.files]\ndeny = ["~/Sandboxes/hermes/a/b"]', "app.files.deny"),
        ("commands.allow = []", "agent.commands.allow"),
        ('commands.deny = ["curl"]', "agent.commands.deny"),
        ('attach.socket = "~/socket"', "agent.attach.socket"),
        ('[limits]\nmemory = "4G"', "limits.memory"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_named(prepared, text, named):
    with pytest.raises(LaunchError, match=named):
        prepared(text)


def test_a_deny_rule_for_what_is_never_mounted_holds(prepared):
    assert prepared('files.deny = ["~/code", "~/Sandboxes"]').uses_home


def test_a_repository_in_the_exchange_folder_is_not_left_writable(prepared, tmp_path):
    (tmp_path / "home/Sandboxes/hermes/site/.git").mkdir(parents=True)
    with pytest.raises(LaunchError, match=r"site/\.git is in the exchange folder"):
        prepared("")
    assert prepared("[app]\nexchange = false").uses_home
    assert prepared("", runtime="crun").uses_home


def test_mounts_that_would_not_hold_are_refused(tmp_path):
    def plan(*mounts):
        return Plan("the agent", (), PlanFragment(mounts))

    with pytest.raises(LaunchError, match="cannot keep /dev read-only"):
        binds(plan(in_place("/dev", "")), tmp_path / "made")
    with pytest.raises(LaunchError, match="/a/b/c while /a/b is hidden"):
        binds(plan(in_place("/a", ""), Hidden("/a/b", "", folder=True), in_place("/a/b/c", "")), tmp_path / "made")


@pytest.mark.parametrize("engine", ["podman", "docker"])
def test_what_is_missing_is_named_with_its_fix(engine, engines):
    with pytest.raises(LaunchError, match=f"Run `{engine} pull {container_image.IMAGE}`"):
        find_engine(Container(engine))
    with pytest.raises(LaunchError, match=f"{engine} has no runtime absent"):
        find_engine(Container(engine, IMAGE, "absent"))
    (engines / engine).write_text("#!/bin/sh\necho broken >&2; exit 125\n")
    with pytest.raises(LaunchError, match=f"{engine} does not work for this user"):
        find_engine(Container(engine, IMAGE))
    (engines / engine).unlink()
    with pytest.raises(LaunchError, match=f"{engine} was not found"):
        find_engine(Container(engine, IMAGE))


def test_the_command_confines_the_container():
    engine = find_engine(Container(None, IMAGE, "runsc"))
    words = engine.run("name", [in_place("/given", "")], "/", ["python3"])
    wanted = {"--network=none", "--cap-drop=ALL", "--read-only", "--pull=never", "--rm", "--log-driver=none"}
    wanted |= {"--security-opt=no-new-privileges", "--ipc=private", "--http-proxy=false", "--env-host=false"}
    assert wanted | {"--runtime-flag=host-uds=open", "--volume=/given:/given:ro"} <= set(words)
    with pytest.raises(LaunchError, match="colon"):
        engine.run("name", [in_place("/a:b", "")], "/", ["python3"])


def test_a_deny_of_the_certificate_authorities_holds(prepared, tmp_path):
    bundle = "/etc/ssl/certs/ca-certificates.crt"
    prepared(f'files.read = ["/etc/ssl"]\nfiles.deny = ["{bundle}"]\n', "runc")
    profile = load_profile("hermes")
    plan = plan_for(Grantee(profile, "agent", tmp_path, take_survey(profile)), tmp_path, tmp_path)
    assert [type(mount) for mount in plan.mounts if mount.target == bundle] == [Hidden]
