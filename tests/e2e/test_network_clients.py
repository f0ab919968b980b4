"""Real programs under `exec`, with no settings of their own."""

import getpass
import shutil
import socket
from pathlib import Path

import pip
import pytest

from tests.e2e.test_commands import refused
from tests.network.internet import ADDRESS, Site, free_port, run
from tests.network.sockets import PATIENCE, read_until
from tests.support.parts import part


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "site") as site:
        yield site


@pytest.fixture
def inside(user, site):
    """Run a script that may reach site.test on one port, and read ~/given as $G."""
    given = user.home / "given"
    given.mkdir()

    def inside(script, port=site.port):
        options = ["--allow", f"site.test:{port}", "--allow", f"{ADDRESS}:{port}", "--ro", given]
        launch = user.run(*site.command("hermes-bwrap"), "exec", *options, "--", "sh", "-c", f"G={given}; {script}")
        return launch.output.strip()

    return inside


@pytest.fixture
def repository(site):
    folder = site.pages / "repository"
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", "-C", folder]
    run("git", "init", "-q", folder)
    run(*git, "commit", "--allow-empty", "-m", "cloned")
    run(*git, "update-server-info")
    return folder


def test_with_no_rule_there_is_no_proxy(user):
    launch = user.run("hermes-bwrap", "exec", "--", "sh", "-c", "env; ls /sandbox/sockets /etc/ssh; cat /proc/net/tcp")
    assert "HOME=" in launch.output and "proxy" not in launch.output.lower()
    assert launch.output.count("No such file") == 2 and " 0A " not in launch.output


def test_curl_by_http_and_socks_gets_the_one_host(inside, site):
    socks = "curl -sS -x socks5h://${HTTPS_PROXY#http://}"
    assert inside(f"curl -sS {site.url()}; {socks} {site.url()}") == "servedserved"
    assert "403" in inside(f"curl -sS {site.url('other')}")
    assert "(97)" in inside(f"{socks} {site.url('other')}")
    assert "(7)" in inside(f"curl -sS --noproxy '*' https://{ADDRESS}:{site.port}/")


def test_git_and_pip_over_https(inside, site, user, repository):
    shutil.copy(next(part("WHEELS").glob("six-*")), site.pages)
    shutil.copytree(Path(pip.__file__).parent, user.home / "given/pip")
    clone = f"git clone -q {site.url(path='repository/.git')} ~/r && git -C ~/r log --format=%s"
    install = (
        f"PYTHONPATH=$G python3 -S -m pip install -q --no-index -f {site.url(path='')} -t ~/p six && ls ~/p/six.py"
    )
    assert inside(f"{clone}; {install}").split() == ["cloned", "/sandbox/home/p/six.py"]


def test_ssh_and_git_over_ssh(inside, site, user, repository):
    port = site.start_sshd(user.home / "given/key")
    (site.folder / "data").write_bytes(bytes(3_000_000))
    login, key = f"{getpass.getuser()}@site.test", "mkdir ~/.ssh; cp $G/key ~/.ssh/id_ed25519"
    clone = f"git clone -q ssh://{login}:{port}{repository} ~/r && git -C ~/r log --format=%s"
    there_and_back = f"ssh -p {port} {login} cat {site.folder}/data | ssh -p {port} {login} wc -c"
    assert inside(f"{key}; {clone}; {there_and_back}", port).splitlines()[-2:] == ["cloned", "3000000"]
    assert f"refused site.test:{port}: no rule allows it" in inside(f"{key}; ssh -p {port} {login} true")


def test_the_launchers_proxy_is_used_and_its_password_stays_outside(user, site):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        env = {"http_proxy": f"http://me:hunter2@127.0.0.1:{listener.getsockname()[1]}"}
        script = "env; cat /proc/1/environ; curl -sS http://site.test/"
        options = ["--allow", "site.test:80", "--allow", f"{ADDRESS}:80"]
        launch = user.start(*site.command("hermes-bwrap"), "exec", *options, "--", "sh", "-c", script, env=env)
        with listener.accept()[0] as upstream:
            assert b"Proxy-Authorization: Basic bWU6aHVudGVyMg==" in read_until(upstream, b"\r\n\r\n")
            upstream.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            assert b"Authorization" not in read_until(upstream, b"\r\n\r\n")
            upstream.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nfetched")
    assert launch.wait() == 0 and launch.output.endswith("fetched") and "hunter2" not in launch.output


@pytest.mark.parametrize(
    ("profile", "words"),
    [
        ("[agent.network]\npublish = [9119]", ["agent.network.publish", "agent's own"]),
        ("[app.network]\npublish = [9119]", ["app.network.publish", "agent's own"]),
        ("[agent.network]\npublish = [3000]\nforward = [3000]", ["agent.network.forward", "3000"]),
        ("[agent.network]\npublish = [3000]\n[app.network]\npublish = [3000]", ["agent.network.publish", "3000"]),
        ("[agent.network]\nallow = ['@pip']", ["agent.network.allow", "@pypi"]),
    ],
)
def test_bad_settings_are_refused_by_name(user, profile, words):
    user.profile("hermes", profile)
    refused(user.run("hermes-desktop-sandboxed"), *words)


def test_a_taken_port_stops_a_command_and_no_launch(user, probe):
    with socket.create_server(("127.0.0.1", port := free_port())):
        user.profile("probe", f"[app]\npath = '{probe}'\nnetwork.publish = [{port}]")
        for words, status in [("run probe --screenshot a.png", 0), (f"exec --publish {port} true", 125)]:
            done = user.run("hermes-bwrap", *words.split())
            assert done.status == status and f"port {port}, which is taken" in done.output
