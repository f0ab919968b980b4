"""The Python interface, from a program of the user's."""

import json
import re
import sys
import textwrap

from PIL import Image

from tests.e2e.conftest import BLUE
from tests.support.parts import ROOT
from tests.support.waiting import until


def python(user, code, *arguments):
    program = user.run(sys.executable, "-c", textwrap.dedent(code), *arguments)
    assert program.status == 0, program.output
    return program.output


def test_the_example_in_the_docs(user, probe):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    folder = user.write("project/notes.txt", "").parent
    output = python(user, example, probe, folder)
    assert "Added to app.files.write: ~/project" in output
    assert f"{folder} - granted for writing" in output
    assert "app.png\nnotes.txt\n" in output
    assert "exit status 0" in output
    picture = Image.open(folder / "app.png").convert("RGB")
    assert picture.getpixel((5, picture.height - 5)) == BLUE
    (saved,) = (user.home / ".config/hermes-bwrap").glob("*.toml")
    assert 'theme = "dark"' in saved.read_text()

    failed = user.run(sys.executable, "-c", example, probe, user.home)
    assert failed.status == 1 and "cannot be granted" in failed.output and "Traceback" not in failed.output


def test_the_page_names_all_that_is_offered(user):
    page = (ROOT / "docs/api.md").read_text()
    names = python(user, "from hermes_bwrap import api; print(*api.__all__)").split()
    assert len(names) > 10 and [name for name in names if f"`{name}" not in page] == []


def test_a_running_launch_is_listed_followed_and_stopped(user, start):
    app = start()
    follower = user.start(
        sys.executable, "-uc", "from hermes_bwrap import api\nfor event in api.events('probe'): print(event['kind'])"
    )
    until(lambda: "started" in follower.output, "the first event")
    code = """
        import json
        from hermes_bwrap import api

        said = []
        api.grant(api.load_profile("probe"), allow="example.test", say=said.append)
        print(json.dumps([said, api.launches(), api.stop("probe"), api.stop("probe"), api.launches()]))
    """
    said, (listed,), *rest = json.loads(python(user, code))
    assert "The running launch has the new network rules." in said
    assert (listed["name"], listed["pid"], rest) == ("probe", app.process.pid, [True, False, []])
    assert (app.wait(), follower.wait()) == (0, 0)
    assert [kind for kind in follower.output.split() if kind != "network"] == ["started", "reloaded"]


def test_edits_and_commands(user):
    file = user.profile("hermes", "# mine\n")
    user.write("project/file", "content")
    code = """
        from pathlib import Path
        from hermes_bwrap import api

        profile = api.grant(api.load_profile(), debug=True, speakers=False, forward=[8000, 8001])
        assert [api.setting(profile, key) for key in ("agent.debug", "app.debug")] == [True, False]
        profile = api.revoke(profile, forward=8000)
        profile = api.edit_profile(profile, {"agent.files.read": (Path.home() / "project",), "limits.cpu": 1.5})
        assert api.setting(profile, "agent.network.forward") == (8001,) and profile == api.load_profile()
        assert str(Path.home() / "project") in [mount.target for mount in api.plan(profile)["agent"].mounts]
        file = Path.home() / "project/file"
        print([api.execute(["test", "-r", file], **grants) for grants in ({}, {"ro": file}, {"rw": "project"})])
    """
    assert python(user, code) == "[1, 0, 0]\n"
    assert file.read_text().startswith("# mine\n")


def test_mistakes_are_launch_errors_and_change_nothing(user):
    file = user.profile("hermes", "# mine\n")
    mistakes = {
        "api.load_profile('nothing')": "no profile named nothing",
        "api.setting(profile, 'window.colour')": "no key named",
        "api.setting(profile, 'window.theme.name')": "no key named",
        "api.edit_profile(profile, {'window.colour': 'red'})": "colour",
        "api.edit_profile(profile, {'window.theme': 3})": "window.theme",
        "api.edit_profile(profile, {'window.theme': None})": "cannot be set",
        "api.edit_profile(profile, {'version.more': 1})": "version",
        "api.edit_profile(profile, {'agent.files.read': ['~/missing']})": "does not exist",
        "api.edit_profile(profile, {'agent.files.write': ['~']})": "cannot be granted",
        "api.grant(profile, write='/tmp')": "is not a grant",
        "api.grant(profile, rw=True)": "is not a grant",
        "api.grant(profile, forward=0)": "--forward",
        "api.revoke(profile, ro='/tmp')": "does not list",
        "api.execute('ls -l')": "a list is needed",
        "api.execute([])": "empty",
        "api.execute(['true'], speakers=True)": "is not a grant",
        "api.events()": "not running",
        "ThreadPoolExecutor().submit(api.execute, ['true']).result()": "main thread",
    }
    code = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        from hermes_bwrap import api

        profile = api.load_profile()
        for mistake in sys.argv[1:]:
            try:
                print("no error:", eval(mistake))
            except api.LaunchError as error:
                print(error.cause)
    """
    for words, line in zip(mistakes.values(), python(user, code, *mistakes).splitlines(), strict=True):
        assert words in line
    assert file.read_text() == "# mine\n"


def test_a_program_of_the_first_release_takes_a_launch_step_by_step(user, probe):
    code = """
        import contextlib, sys
        from pathlib import Path
        from hermes_bwrap.launch import cast, running
        from hermes_bwrap.launch.opening import Opening, Request, desktop_settings
        from hermes_bwrap.profile.targets import load_target

        profile = load_target(sys.argv[1])
        with contextlib.ExitStack() as stack:
            opening = Opening(profile, Request(print, Path("app.png"), (), ""), stack, mode=None)
            settings = desktop_settings(profile, None)
            opening.start_app(cast.find_cast(profile, print, search=None), None, settings)
            assert set(opening.stage.parts) == {"app", "weston"} and opening.stage.layout.app_home.is_dir()
            print(running.run(opening, None, settings))
    """
    assert python(user, code, probe) == "True\n"
    picture = Image.open(user.home / "app.png").convert("RGB")
    assert picture.getpixel((5, picture.height - 5)) == BLUE
