"""What a held key adds to a request, to a streamed token and to a download, and what the proxy takes in memory."""

import json
import subprocess
import time
from functools import partial

import pytest

from benchmarks import peers, traffic
from benchmarks.figures import in_turn, report, rounds
from benchmarks.processes import megabytes, our_own, output_of
from tests.e2e.test_file_dialogs import OPEN, ask
from tests.support.front import certificate
from tests.support.git import repository
from tests.support.notices import Bus, Tray
from tests.support.parts import BIN, part, with_agent
from tests.support.portal import Chooser
from tests.support.provider import Provider
from tests.support.waiting import becomes


def hold(user, *words):
    subprocess.run([BIN / "hermes-bwrap", "key", "set", *words], env=user.env, input=b"sk-or-v1-0123456789", check=True)


@pytest.fixture
def keyed(user):
    """The port of a server for which a key is held, and the ways of running a program that is to reach it."""
    folder = user.write("tls/.keep", "").parent
    certificate(folder)
    user.env["SSL_CERT_FILE"] = str(folder / "certificate.pem")
    with traffic.server(folder / "certificate.pem", folder / "certificate.key") as port:
        hold(user, "A_KEY", "exec", "--host", f"localhost:{port}")
        run = [*peers.EXEC, "--ro", folder, "--ro", traffic.__file__]
        trust = ["env", f"SSL_CERT_FILE={folder}/certificate.pem"]
        yield port, [*run, "--key", "A_KEY", "--"], [*run, "--allow", f"localhost:{port}", "--", *trust]


@pytest.mark.parametrize(
    ("measure", "what"), [("request", "a request on an open connection"), ("token", "a streamed token")]
)
def test_delay(user, keyed, measure, what):
    port, held, tunnelled = keyed

    def delay(*around):
        return float(output_of(user, *around, *traffic.PROGRAM, measure, port))

    arms = {"a held key": partial(delay, *held), "a tunnel": partial(delay, *tunnelled), "no proxy": delay}
    report(what, "ms", in_turn(arms, 5), beside=False)


def test_download(user, srt, keyed):
    port, held, _ = keyed
    curl = ["curl", "-sSf", "--noproxy", "nothing.invalid", "-o", "/dev/null", "-w", "%{speed_download}"]

    def speed(*around, trust=()):
        return float(output_of(user, *around, *curl, *trust, f"https://localhost:{port}/{1 << 29}")) / (1 << 30)

    by_srt = partial(speed, *srt.allowing("localhost"), "--", trust=("--cacert", user.env["SSL_CERT_FILE"]))
    report("download from a held key's host", "GiB/s", in_turn({"a held key": partial(speed, *held), "srt": by_srt}, 5))


def test_memory(start, user, desktop, tmp_path):
    user.profile("probe", with_agent())
    hold(user, "OPENROUTER_API_KEY", "probe")
    memory, site, bus = [], repository(user.home), Bus(desktop, user)
    Chooser(bus).paths, _ = [user.write("chosen.txt", "")], Tray(bus)
    profile = f'[agent]\npath = "{part("AGENT")}"\nkeys = ["OPENROUTER_API_KEY"]\n'
    profile += f'[projects]\npaths = ["{site.folder}"]\n[window]\nclose = "hide"'
    with Provider(tmp_path) as provider:
        for _ in range(rounds(3)):
            app = start(profile=profile, env=provider.env)
            assert app.answer(ask(app, desktop, OPEN))["filePaths"]
            becomes(lambda: app.shell(f"cd {site.folder} && git commit -q --allow-empty -m more && touch new")[0], 0)
            script = "curl -s https://openrouter.ai/models; curl -s --noproxy '*' https://openrouter.ai/models"
            assert app.ask(f"agent.shell({json.dumps(script)})")["stdout"].count("stand-in") == 2
            desktop.send_close(app.window)
            time.sleep(3)
            memory.append(megabytes(our_own(app)))
            app.process.terminate()
            app.wait()
            desktop.await_windows(0)
    report("memory with a held key, a project, a hand-over and the tray, as PSS", "MB", {"all of ours": memory})
