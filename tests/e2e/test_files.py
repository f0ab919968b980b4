"""Grants and the exchange folder in whole launches, with real Electron and the real agent."""

import json

from tests.support.git import repository
from tests.support.model import Model
from tests.support.parts import part
from tests.support.waiting import becomes, until

DOWNLOAD = """new Promise((done) => {
  electron.session.defaultSession.once("will-download", (_, item) => {
    item.setSavePath(path.join(app.getPath("downloads"), "saved.txt"));
    item.once("done", (_, state) => done(state));
  });
  win.webContents.downloadURL("data:text/plain,from the app");
})"""


def test_the_user_the_app_and_the_agent_share_the_exchange_folder(user, desktop, probe):
    user.sit_at(desktop)
    exchange = user.write("Sandboxes/hermes/given.txt", "from the user, ").parent
    spec, secret = user.write("specs/spec", ", granted"), user.write("specs/.env", "the secret")
    with Model() as model:
        user.write(".local/share/hermes-bwrap/hermes/agent-home/.hermes/config.yaml", model.configuration())
        network = f"[agent.network]\nforward = [{model.port}]\ndeny = ['models.dev', 'openrouter.ai']"
        user.profile("hermes", f"{network}\n[agent.files]\nread = ['~/specs/**']\ndeny = ['~/specs/.env']")
        app = user.start("hermes-desktop-sandboxed", "--app", probe, "--agent", part("AGENT"), name="hermes")
        assert app.ask("app.getPath('downloads')") == str(exchange)
        assert app.ask(DOWNLOAD) == "completed"
        app.ask(f"agent.turn({json.dumps(f'run: cat given.txt saved.txt {spec} {secret} >result.txt')})")
        site = repository(user.home)
        assert "has the new project rules" in user.run("hermes-bwrap", "grant", "--project", site.folder).output
        app.ask("agent.turn('run: cd ~/site && echo more >first && git commit -qam second')")
        model.shutdown()
    becomes(site.log, ["second", "first"])
    assert app.shell("git -C ~/site log -1 --format=%s") == (0, "second\n")
    assert (exchange / "result.txt").read_text() == "from the user, from the app, granted"
    assert [app.shell(f"cat {file}")[0] for file in (exchange / "result.txt", spec)] == [0, 1]
    assert [line for line in app.shell("cat /proc/mounts")[1].splitlines() if " /sandbox/home/" in line] == []

    user.write("specs/draft", "a new secret").rename(secret)
    until(lambda: f"{secret} was made anew, and is hidden again; the agent" in app.output, "the new mask")
    secret.unlink()
    secret.symlink_to(spec)  # a link cannot be masked
    assert app.wait() == 1
    assert f"{secret} was moved, replaced or deleted" in app.output


def test_downloads_follow_the_setting_and_no_planted_link(user, desktop, probe):
    user.sit_at(desktop)
    decoy = user.write("decoy/user-dirs.dirs", "untouched")

    def downloads(setting, then="true"):
        user.profile("probe", f"[app]\npath = '{probe}'\nexchange = {setting}")
        app = user.start("hermes-bwrap", "run", "probe")
        found = app.ask("fs.existsSync(app.getPath('downloads')) && fs.realpathSync(app.getPath('downloads'))")
        assert app.shell(then)[0] == 0
        app.process.terminate()
        app.wait()
        (app.app_home / "mailbox").rename(app.app_home / f"mailbox-{len(user.launches)}")
        return found

    odd, long = user.home / 'a "$b" \\c', user.home / ("x" * 250) / ("y" * 250)
    assert downloads(f"'{odd}'", f"ln -sf {decoy} ~/.config/user-dirs.dirs") == str(odd)
    assert downloads(f"'{long}'") == str(long)
    assert downloads("false") in (False, "/sandbox/home", "/sandbox/home/Downloads")
    assert not (user.home / "Sandboxes").exists()
    config = user.data("probe") / "app-home/.config"
    config.rename(config.with_name("old"))
    config.symlink_to(decoy.parent)
    user.profile("probe", f"[app]\npath = '{probe}'")
    assert "Downloads could not be set" in user.run("hermes-bwrap", "shell", "probe").output
    assert [(file, file.read_text()) for file in decoy.parent.iterdir()] == [(decoy, "untouched")]
