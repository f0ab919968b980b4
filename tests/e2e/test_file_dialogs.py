"""The desktop's file dialog in place of the app's, and what each kind of choice gives."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.e2e.test_drops import handovers
from tests.support import questions
from tests.support.accessible import ScreenReader
from tests.support.notices import Bus
from tests.support.portal import Chooser, start_gtk_portal
from tests.support.waiting import becomes, until

OPEN = "dialog.showOpenDialog(win, {title: 'Attach', filters: [{name: 'Text', extensions: ['txt']}]})"
FOLDER = "dialog.showOpenDialog(win, {properties: ['openDirectory']})"
SAVE = "dialog.showSaveDialog(win, {defaultPath: '../.new.txt'})"


def ask(app, desktop, code):
    desktop.click(app.window, 400, 300)
    return app.send(code)


def await_dialog(desktop, app, title):
    (dialog,) = set(desktop.await_windows(2)) - {app.window}
    assert desktop.title(dialog) == f"[sandboxed] probe: {title}"
    becomes(lambda: desktop.property(dialog, "WM_TRANSIENT_FOR"), [app.window])
    until(lambda: desktop.active() == dialog and len(desktop.picture(dialog).getcolors(99999)) > 50, "the dialog")
    return dialog


def enter(desktop, app, path):
    """GTK takes Enter only once it has looked the typed name up."""
    desktop.do("key", "ctrl+l", "ctrl+a", "type", path)

    def is_closed():
        if desktop.windows() != [app.window]:
            desktop.do("sleep", 0.3, "key", "Return", "sleep", 0.2)
        return desktop.windows() == [app.window]

    until(is_closed, "the dialog to close")


@pytest.mark.parametrize("kind", ["portal", "gtk"])
def test_a_real_dialog_opens_and_saves(kind, start, desktop, user):
    file, neighbour = user.write("Documents/a b.txt", "content"), user.write("Documents/neighbour.txt", "private")
    start_gtk_portal(Bus(desktop, user)) if kind == "portal" else ScreenReader(desktop, user)
    app = start()
    assert app.ask(OPEN)["canceled"] and desktop.windows() == [app.window]
    assert "did not follow a key or a click" in app.output

    answer = ask(app, desktop, OPEN)
    await_dialog(desktop, app, "Attach")
    desktop.keep_picture(f"open-{kind}")
    enter(desktop, app, file)
    (path,) = app.answer(answer)["filePaths"]
    assert app.shell(f"cat '{path}'; ls -A $(dirname '{path}')") == (0, "contenta b.txt\n")
    assert app.shell(f"echo x > '{path}' || cat {neighbour}")[0]

    answer = ask(app, desktop, SAVE.replace("{", "{title: 'Keep', "))
    await_dialog(desktop, app, "Keep")
    desktop.keep_picture(f"save-{kind}")
    enter(desktop, app, saved := file.with_name("saved.txt"))
    app.ask(f"fs.writeFileSync({json.dumps(app.answer(answer)['filePath'])}, 'new')")
    until(saved.exists, "the saved file")
    assert saved.read_text() == "new"


@pytest.fixture
def chooser(desktop, user):
    questions.keep_open(bus := Bus(desktop, user))
    return Chooser(bus)


def test_saving_works_by_renaming_and_a_failed_save_damages_nothing(chooser, start, desktop, user):
    file, private = user.write("Documents/file", "old", 0o640), user.write("Documents/private", "private")
    app, chooser.paths = start(), [file]
    path = app.answer(ask(app, desktop, SAVE))["filePath"]
    assert chooser.service.calls[-1][1][2]["current_name"] == ("s", "new.txt")
    assert app.shell(f"ls -A $(dirname {path})") == (0, "")

    app.shell(f"ln -s {private} {path}.link && mv {path}.link {path}")
    until(lambda: "was not saved" in app.output, "the notice")
    app.shell(f"rm {path}; echo part > {path}; rm {path}")
    assert app.shell(f"echo renamed > {path}.draft; sleep 0.5") == (0, "") and file.read_text() == "old"
    app.shell(f"mv {path}.draft {path}")
    becomes(file.read_text, "renamed\n")
    app.shell(f"echo again > {path}; touch -c -m {path}; echo more > {path}.extra")
    becomes(file.read_text, "again\n")
    assert (file.stat().st_mode & 0o777, sorted(file.parent.iterdir())) == (0o640, [file, private])
    assert [each.read_text() for each in user.data("probe").glob("saves/*/replaced/*")] == ["old"]

    chooser.paths = [user.write(".bashrc", "")]
    assert app.answer(ask(app, desktop, SAVE))["canceled"] and "run when a shell" in app.output

    app.send(f"fs.writeSync(fs.openSync('{path}', 'w'), 'half'), process.kill(process.pid, 'SIGKILL')")
    app.wait()
    assert file.read_text() == "again\n" and "Not all that the app wrote" in app.output
    assert {each.read_text() for each in user.data("probe").glob("saves/*/new/*")} == {"half", "more\n"}


def test_a_dialog_that_answers_the_close_button_is_awaited_and_its_save_arrives(chooser, start, desktop, user):
    app, chooser.paths, chooser.seconds = start(), [file := user.home / "unsaved"], 2.5
    save = f"{SAVE}.then(chosen => (fs.writeFileSync(chosen.filePath, 'work', {{mode: 0o600}}), app.exit()))"
    app.ask(f"win.on('close', event => (event.preventDefault(), {save})), 0")
    desktop.press_close_button(app.window)
    assert (app.wait(), app.output, file.read_text(), file.stat().st_mode & 0o777) == (0, "", "work", 0o600)


def test_a_folder_is_asked_about_once_and_a_project_can_be_undone(chooser, start, desktop, user):
    app, profile = start(), user.home / ".config/hermes-bwrap/probe.toml"

    def choose(name, choice):
        chooser.paths = [folder := user.write(f"{name}/file", "old").parent]
        answer = ask(app, desktop, FOLDER)
        if choice:
            questions.answer(user, str(folder), choice)
        return app.answer(answer)["filePaths"] == [str(folder)], folder

    is_given, folder = choose("cancelled", "cancel")
    assert not is_given and app.shell(f"ls {folder}")[0]
    is_given, folder = choose("read", "read")
    assert is_given and app.shell(f"cat {folder}/file") == (0, "old") and app.shell(f"touch {folder}/new")[0]
    assert choose("read", None)[0]

    is_given, folder = choose("read/work", "project")
    until(lambda: not app.shell(f"echo new > {folder}/file")[0], "the first checkpoint")
    assert user.run("hermes-bwrap", "undo", "--yes", "probe").status == 0 and (folder / "file").read_text() == "old"
    assert is_given and "~/" not in profile.read_text()

    assert choose("kept", "project always")[0] and 'paths = ["~/kept"]' in profile.read_text()
    assert [each[1] for each in handovers(user)] == ["project", "read"]
    assert user.run("hermes-bwrap", "revoke", "--project", user.home / "kept", "probe").status == 0
    assert app.shell(f"cat {user.home}/kept/file")[0] and not app.shell(f"cat {folder}/file")[0]


def test_a_flood_of_dialogs_shows_one_for_each_click(chooser, start, desktop):
    app = start()
    flood = "Promise.all([...Array(40)].map(() => dialog.showOpenDialog({})))"
    for clicks in (1, 2):
        assert all(each["canceled"] for each in app.answer(ask(app, desktop, flood)))
        assert [member for member, _ in chooser.service.calls].count("OpenFile") == clicks
    assert app.output.count("did not follow") == 1


def test_the_real_agent_offers_the_dialog_in_its_list_of_folders_and_gets_what_is_chosen(
    chooser, hermes, desktop, user
):
    app, chooser.paths = hermes(), [folder := user.write("site/index", "").parent]
    listed = lambda path: app.send(f"agent.get({json.dumps('/api/fs/list?path=' + quote(path))})")  # noqa: E731
    names = lambda answer: [entry["path"] for entry in app.answer(answer)["entries"]]  # noqa: E731
    first, second = (names(listed("/"))[0] for _ in range(2))
    assert first.endswith("/Choose a folder on this computer…") and names(listed(first)) == []

    (app.window,) = desktop.await_windows(1)
    desktop.click(app.window, 400, 300)
    answer = listed(second)
    questions.answer(user, str(folder), "read")
    assert names(answer) == [str(folder)] and names(listed(str(folder))) == [f"{folder}/index"]

    chooser.paths = [user.write("file", "")]
    path = Path(app.answer(ask(app, desktop, OPEN))["filePaths"][0])
    assert names(listed(str(path.parent))) == [str(path)]

    desktop.copy("private")  # Desktop reads it as its menu opens
    app.ask("win.webContents.on('context-menu', () => (globalThis.read = clipboard.readText())), 0")
    desktop.click(app.window, 400, 300, button=3)
    becomes(lambda: app.ask("globalThis.read"), " ")
