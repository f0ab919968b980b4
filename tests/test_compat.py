"""Every public name of the first release still imports and takes its arguments. Old names are used in processes of
their own, because the first one changes classes."""

import subprocess
import sys
import textwrap

from tests.support.parts import ROOT

LIST = ROOT / "tests/released_names.txt"


def python(code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def faults(file):
    return python("import runpy; runpy.run_module('tests.support.public_names', run_name='__main__')", "check", file)


def test_every_released_name_imports_and_takes_its_arguments():
    assert len(LIST.read_text().splitlines()) == 1550
    assert faults(LIST) == ""


def test_the_check_notices_a_lost_name_or_argument(tmp_path):
    lines = [
        "hermes_bwrap.launch.never",
        "hermes_bwrap.launch.stage:Never",
        "hermes_bwrap.launch.stage:Stage.never()",
        "hermes_bwrap.launch.stage:Stage.holder(never)",
        "hermes_bwrap.launch.stage:Stage.holder(role=)",
        "hermes_bwrap.sandbox.plan:Piece(variables=, mounts=)",
    ]
    (tmp_path / "list").write_text("\n".join(lines))
    assert [line.split(": ")[0] for line in faults(tmp_path / "list").splitlines()] == lines


def test_a_name_that_never_reaches_the_table_is_whole_without_it():
    """It gets no old members or arguments, unless the program happens to use another old name first."""
    code = """
        import pkgutil, sys
        import hermes_bwrap
        from tests.support.public_names import check

        hermes_bwrap._released = lambda *_: None
        kept = 0
        for line in open(sys.argv[1]).read().splitlines()[1:]:
            module, _, rest = line.partition(":")
            try:
                pkgutil.resolve_name(f"{module}:{rest.partition('(')[0].partition('.')[0]}")
            except (ImportError, AttributeError):
                continue
            check(line)
            kept += 1
        print(kept)
    """
    assert int(python(code, LIST)) > 400


def test_no_current_name_hides_an_alias():
    code = """
        import importlib
        from hermes_bwrap._compat import ALIASES

        for old, alias in ALIASES.items():
            module = importlib.import_module(f"hermes_bwrap.{old}")
            for name in alias.names:
                assert name not in vars(module), f"{old}.{name}"
                getattr(module, name)
    """
    python(code)


def test_current_code_never_loads_the_table():
    code = """
        import importlib, pkgutil, sys
        import hermes_bwrap

        for module in pkgutil.walk_packages(hermes_bwrap.__path__, "hermes_bwrap."):
            if "._compat" not in module.name and ".panel.gtk." not in module.name:  # the system's Python runs those
                importlib.import_module(module.name)
        print("hermes_bwrap.api" in sys.modules, "hermes_bwrap._compat" in sys.modules)
    """
    assert python(code) == "True False\n"


def test_old_arguments_members_and_overrides_work(home):
    code = """
        import dataclasses
        from unittest import mock
        from hermes_bwrap.launch import control, control_client
        from hermes_bwrap.permissions import catalogue, files
        from hermes_bwrap.permissions.base import Holder, Permission
        from hermes_bwrap.permissions.files.survey import views
        from hermes_bwrap.permissions.files.view import View
        from hermes_bwrap.profile.editing import Add, edit_profile
        from hermes_bwrap.profile.places import *
        from hermes_bwrap.profile.targets import load_target
        from hermes_bwrap.proof.explain.preview import Part
        from hermes_bwrap.sandbox.plan import Piece, PlanFragment

        (folder := Path.home() / "folder").mkdir()
        assert edit_profile(load_target("hermes"), [Add("agent.files.read", str(folder))], check=catalogue.check)
        holder = catalogue.unlaunched(profile := load_target(target="hermes"), "agent")
        assert isinstance(holder, Holder) and files.sees(holder=holder, path=folder)
        assert not files.can_write(holder, folder)
        assert str(folder) in [mount.target for mount in catalogue.granted(holder=holder).mounts]
        assert views(profile)["agent"].ruler(f"{folder}/file") == str(folder)
        assert Part(holder=holder, plan=None).holder is holder
        assert list(lineage("/a/b"))[0] == "/a/b" and Piece is PlanFragment

        permission = dataclasses.replace(Permission(piece=print), attend=len)
        assert (permission.piece, permission.fragment, permission.on_ready) == (print, print, len)

        class Own(View):
            def ruler(self, path):
                return super().ruler(path) or "overridden"

        assert Own().deciding_path("/a") == "overridden"
        with mock.patch.object(control, "ANSWER_SECONDS", 1):
            assert control_client.ANSWER_SECONDS == 1
        assert control.ANSWER_SECONDS == 10
    """
    python(code)
